"""Throwaway certificates, passwords and tokens, and the broker's settings that accept them."""

import json
import time
from pathlib import Path

import jwt
import trustme
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

# SASL_USER may do anything, as may a client with no name. LIMITED_USER needs ACLs.
SASL_USER, LIMITED_USER, SASL_PASSWORD = "trainrec", "limited", "only-for-tests"
_SCRAM = ("SCRAM-SHA-256", "SCRAM-SHA-512")
_ISSUER, _AUDIENCE = "test-issuer", "kafka"
_SECURITY = "org.apache.kafka.common.security"


class Credentials:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        self._authority = trustme.CA()
        self.certificate = folder / "authority.pem"
        self._authority.cert_pem.write_to_path(self.certificate)
        self._keystore = self._write_keystore()
        self._signing_key = rsa.generate_private_key(public_exponent=65537, key_size=2048)
        public = jwt.algorithms.RSAAlgorithm.to_jwk(self._signing_key.public_key(), as_dict=True)
        self._token_keys = folder / "token-keys.json"
        self._token_keys.write_text(json.dumps({"keys": [public | {"kid": "test"}]}))

    def client_certificate(self, user: str) -> dict[str, Path]:
        """The tls_ settings of a client whom the broker knows as this user."""
        issued = self._authority.issue_cert(f"{user}.test", common_name=user)
        certificate, key = self._folder / f"{user}.pem", self._folder / f"{user}.key"
        issued.cert_chain_pems[0].write_to_path(certificate)
        issued.private_key_pem.write_to_path(key)
        return {"tls_ca_file": self.certificate, "tls_cert_file": certificate, "tls_key_file": key}

    def token(self, user: str, seconds: float = 3600) -> str:
        now = int(time.time())
        claims = {"sub": user, "iss": _ISSUER, "aud": _AUDIENCE, "iat": now - 7200}
        claims["exp"] = now + int(seconds)
        return jwt.encode(claims, self._signing_key, "RS256", headers={"kid": "test"})

    def java_options(self) -> list[str]:
        return [f"-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls={self._token_keys.as_uri()}"]

    def format_options(self) -> list[str]:
        return [
            f"--add-scram={mechanism}=[name={user},password={SASL_PASSWORD}]"
            for mechanism in _SCRAM
            for user in (SASL_USER, LIMITED_USER)
        ]

    def broker_settings(self) -> dict[str, object]:
        users = " ".join(f'user_{user}="{SASL_PASSWORD}"' for user in (SASL_USER, LIMITED_USER))
        scram = f"{_SECURITY}.scram.ScramLoginModule required;"
        oauth = f"{_SECURITY}.oauthbearer.OAuthBearer"
        sasl = {
            "plain.sasl.jaas.config": f"{_SECURITY}.plain.PlainLoginModule required {users};",
            **{f"{mechanism.lower()}.sasl.jaas.config": scram for mechanism in _SCRAM},
            "oauthbearer.sasl.jaas.config": f"{oauth}LoginModule required;",
            "oauthbearer.sasl.server.callback.handler.class": f"{oauth}ValidatorCallbackHandler",
        }
        return {f"listener.name.sasl_ssl.{key}": value for key, value in sasl.items()} | {
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users": f"User:ANONYMOUS;User:{SASL_USER}",
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": self._keystore,
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": self.certificate,
            "ssl.client.auth": "requested",
            "ssl.principal.mapping.rules": "RULE:^.*CN=([^,]*).*$/$1/,DEFAULT",
            "sasl.enabled.mechanisms": ",".join(["PLAIN", *_SCRAM, "OAUTHBEARER"]),
            "sasl.oauthbearer.jwks.endpoint.url": self._token_keys.as_uri(),
            "sasl.oauthbearer.expected.issuer": _ISSUER,
            "sasl.oauthbearer.expected.audience": _AUDIENCE,
        }

    def _write_keystore(self) -> Path:
        issued = self._authority.issue_cert("127.0.0.1")
        # Kafka reads only PKCS #8 keys.
        key = serialization.load_pem_private_key(issued.private_key_pem.bytes(), None)
        pem = key.private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.PKCS8,
            serialization.NoEncryption(),
        )
        keystore = self._folder / "broker.pem"
        keystore.write_bytes(pem + issued.cert_chain_pems[0].bytes())
        return keystore
