"""Every way of logging in, against a real broker."""

import asyncio
import json
import threading
import uuid
from base64 import b64encode
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs

import pytest

from benchmarks.kafka.acls import Acl, grant
from benchmarks.kafka.credentials import LIMITED_USER, SASL_PASSWORD, SASL_USER
from streams.config import Config, load_config
from streams.kafka import clients
from streams.kafka.topics import ensure_topics
from trainrec_state import TrainrecError


def config_for(address, **settings):
    return Config(broker=address, prefix=f"test-{uuid.uuid4().hex[:8]}", partitions=1, **settings)


def sasl(broker, mechanism, **settings):
    tls = {"security_protocol": "SASL_SSL", "tls_ca_file": broker.certificate}
    return config_for(broker.sasl_address, sasl_mechanism=mechanism, **tls, **settings)


def can_work(config):
    """This creates topics, writes the journal's first record and reads it back."""
    return bool(asyncio.run(ensure_topics(config)).journal_id)


def failure(config):
    with pytest.raises(clients.TRANSIENT) as raised:
        can_work(config)
    return raised.value


@pytest.fixture
def issuer(own_broker):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            form = self.rfile.read(int(self.headers["Content-Length"])).decode()
            server.forms.append(parse_qs(form))
            known = self.headers["Authorization"] == f"Basic {b64encode(b'app:a%26b').decode()}"
            self.send_response(server.status if known else 401)
            self.end_headers()
            if known:
                token = own_broker.credentials.token(SASL_USER)
                answer = {"access_token": token, "expires_in": server.lifetime}
                self.wfile.write(json.dumps(answer).encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.forms, server.status, server.lifetime = [], 200, "3600"
        url = f"http://127.0.0.1:{server.server_port}/{uuid.uuid4()}"
        server.login = {"sasl_token_url": url, "sasl_username": "app", "sasl_password": "a&b"}
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("mechanism", ["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"])
def test_the_right_password_works_and_a_wrong_one_is_final(own_broker, mechanism):
    login = {"mechanism": mechanism, "sasl_username": SASL_USER}
    assert can_work(sasl(own_broker, **login, sasl_password=SASL_PASSWORD))
    error = failure(sasl(own_broker, **login, sasl_password="mistyped"))
    assert "Authentication failed" in str(error)
    assert not clients.can_retry(error)


def test_a_client_certificate_names_the_user_whose_acls_apply(own_broker):
    files = own_broker.credentials.client_certificate(LIMITED_USER)
    config = config_for(own_broker.tls_address, security_protocol="SSL", **files)
    error = failure(config)
    assert "TopicAuthorizationFailed" in str(error)
    assert clients.can_retry(error)
    grant(own_broker.address, [Acl("TOPIC", "PREFIXED", config.prefix, "ALL")])
    assert can_work(config)


def test_a_token_file_is_read_afresh(own_broker, tmp_path):
    file = tmp_path / "token"
    file.write_text("")
    config = sasl(own_broker, "OAUTHBEARER", sasl_token_file=file)
    assert "does not hold a token" in str(failure(config))

    file.write_text(own_broker.credentials.token(SASL_USER, seconds=-600))
    error = failure(config)
    assert "refused the token" in str(error)
    assert not clients.can_retry(error)

    file.write_text(own_broker.credentials.token(SASL_USER) + "\n")
    assert can_work(config)


def test_clients_share_one_token_from_the_issuer(own_broker, issuer):
    extras = {"sasl_token_scope": "kafka", "sasl_token_extensions": {"logicalCluster": "one"}}
    assert can_work(sasl(own_broker, "OAUTHBEARER", **issuer.login, **extras))
    assert issuer.forms == [{"grant_type": ["client_credentials"], "scope": ["kafka"]}]


def test_a_token_that_has_run_out_is_replaced(own_broker, issuer):
    issuer.lifetime = 0
    assert can_work(sasl(own_broker, "OAUTHBEARER", **issuer.login))
    assert len(issuer.forms) > 1


def test_an_issuer_that_is_down_is_worth_a_retry_and_a_wrong_secret_is_not(own_broker, issuer):
    issuer.status = 503
    assert clients.can_retry(failure(sasl(own_broker, "OAUTHBEARER", **issuer.login)))
    error = failure(sasl(own_broker, "OAUTHBEARER", **issuer.login | {"sasl_password": "mistyped"}))
    assert "answered 401" in str(error)
    assert not clients.can_retry(error)


@pytest.mark.parametrize(
    ("settings", "problem"),
    [
        ({}, "needs either sasl_token_file or sasl_token_url"),
        ({"sasl_token_url": "http://login.example.com/token"}, "should start with https://"),
        ({"sasl_token_url": "https://login.example.com/token"}, "needs sasl_username"),
        ({"sasl_token_file": __file__, "sasl_mechanism": "PLAIN"}, "need sasl_mechanism"),
        ({"sasl_token_file": __file__, "security_protocol": "SSL"}, "needs security_protocol"),
    ],
)
def test_incomplete_token_settings_are_refused(settings, problem):
    with pytest.raises(TrainrecError, match=problem):
        load_config(**{"security_protocol": "SASL_SSL", "sasl_mechanism": "OAUTHBEARER"} | settings)
