"""Granting, denying and revoking access on a test broker."""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from confluent_kafka.admin import AclBinding, AclBindingFilter, AdminClient

from benchmarks.kafka.credentials import LIMITED_USER


class Acl(NamedTuple):
    """In Kafka's words, such as Acl("TOPIC", "PREFIXED", "trainrec.", "WRITE")."""

    resource: str
    pattern: str
    name: str
    operation: str
    permission: str = "ALLOW"
    user: str = LIMITED_USER

    def binding(self, kind: type[AclBinding] = AclBinding) -> AclBinding:
        who = f"User:{self.user}", "*"
        return kind(self.resource, self.name, self.pattern, *who, self.operation, self.permission)


def grant(address: str, acls: Iterable[Acl]) -> None:
    admin, acls = _admin(address), list(acls)
    for done in admin.create_acls([acl.binding() for acl in acls]).values():
        done.result()
    _wait(admin, acls, present=True)


def revoke(address: str, acls: Iterable[Acl]) -> None:
    admin, acls = _admin(address), list(acls)
    for done in admin.delete_acls([acl.binding(AclBindingFilter) for acl in acls]).values():
        done.result()
    _wait(admin, acls, present=False)


@contextmanager
def denying(address: str, *acls: Acl) -> Iterator[None]:
    """A denial wins over every grant."""
    denials = [acl._replace(permission="DENY") for acl in acls]
    grant(address, denials)
    try:
        yield
    finally:
        revoke(address, denials)


def _admin(address: str) -> AdminClient:
    return AdminClient({"bootstrap.servers": address, "log_level": 0})


def _wait(admin: AdminClient, acls: list[Acl], *, present: bool) -> None:
    """Until one broker applies them. The others may be a moment behind."""
    deadline = time.monotonic() + 30
    for acl in acls:
        while bool(admin.describe_acls(acl.binding(AclBindingFilter)).result()) != present:
            if time.monotonic() > deadline:
                raise TimeoutError(f"{acl} did not change")
            time.sleep(0.02)
