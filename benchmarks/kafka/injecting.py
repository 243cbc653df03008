"""The faults that befall workers and brokers."""

import random
import resource
import signal
import time
from collections.abc import Callable
from itertools import cycle

from benchmarks.cluster import Cluster, WorkerProcess, wait_until
from benchmarks.kafka.acls import Acl, denying, grant
from benchmarks.kafka.audit import Notifier
from benchmarks.kafka.node import Node
from benchmarks.kafka.three_brokers import ThreeBrokers
from streams.kafka.topics import JOURNAL, OUTPUTS

_ROLES = ("group coordinator", "transaction coordinator", "leader")
_NUDGE = b'{"type": "event.retracted", "at": "2020-01-01T00:00:00Z", "event_id": "none"}'
# Loaded into every worker's processes: while the flag file exists, a refresh throws.
_BREAK_REFRESH = """
import os, sys
if "streams.service.fit" in sys.orig_argv and os.path.exists({flag!r}):
    sys.modules["trainrec_state.refresh"] = None
"""


class Faults:
    """Each public method is one fault. It leaves at least two workers running."""

    def __init__(
        self, cluster: Cluster, brokers: ThreeBrokers, notifier: Notifier, chance: random.Random
    ) -> None:
        self._cluster, self._brokers, self._notifier = cluster, brokers, notifier
        self._chance, self._topics = chance, cluster.topics
        self._to_kill, self._to_freeze = cycle(_ROLES), cycle(_ROLES[1:] + _ROLES[:1])
        # The seconds without messages, for each time that a broker died or hung.
        self.pauses: dict[str, list[float]] = {}
        topics, group = self._topics, self._topics.group
        verbs = "READ", "WRITE", "CREATE", "DESCRIBE_CONFIGS"
        allowed = [Acl("TOPIC", "PREFIXED", topics[""], verb) for verb in verbs]
        shared = (
            Acl("GROUP", "LITERAL", group, "READ"),
            Acl("TRANSACTIONAL_ID", "PREFIXED", group, "WRITE"),
        )
        grant(brokers.address, [*allowed, *shared])
        self._to_deny = cycle(
            [
                Acl("TOPIC", "LITERAL", topics[OUTPUTS[1]], "WRITE"),
                Acl("TOPIC", "LITERAL", topics[JOURNAL], "WRITE"),
                *shared,
                Acl("TOPIC", "LITERAL", topics[JOURNAL], "READ"),
                Acl("TOPIC", "LITERAL", topics["project-changes"], "READ"),
            ]
        )
        self._flag = cluster.folder / "break-refresh"
        (cluster.folder / "sitecustomize.py").write_text(
            _BREAK_REFRESH.format(flag=str(self._flag))
        )
        for _ in range(3):
            worker = cluster.worker(broker=brokers.sasl_address, **brokers.limited_login)
            worker.environment["PYTHONPATH"] = str(cluster.folder)
        for worker in cluster.workers[:2]:
            worker.start()

    def kill(self) -> None:
        worker = self._victim()
        worker.stop(signal.SIGKILL)
        worker.start()

    def kill_all(self) -> None:
        for worker in self._cluster.running():
            worker.stop(signal.SIGKILL)
            worker.start()

    def wipe(self) -> None:
        worker = self._victim()
        worker.stop(signal.SIGKILL)
        worker.wipe()
        worker.start()

    def pause(self) -> None:
        worker = self._victim()
        worker.process.send_signal(signal.SIGSTOP)
        time.sleep(self._cluster.config.session_timeout_seconds + self._chance.uniform(1, 3))
        worker.process.send_signal(signal.SIGCONT)

    def join_or_leave(self) -> None:
        if resting := [worker for worker in self._cluster.workers if not worker.is_running]:
            resting[0].start()
        else:
            worker = self._ready_victim()
            assert worker.stop() == 0, "".join(worker.log[-10:])

    def expire_offsets(self) -> None:
        """All stay away until the group's offsets have gone, and one comes back with no state."""
        workers, group = self._cluster.running(), self._topics.group
        for worker in workers:
            worker.stop(signal.SIGKILL)
        while self._cluster.administer(lambda admin: admin.list_consumer_group_offsets(group)):
            time.sleep(2)
        workers[0].wipe()
        for worker in workers:
            worker.start()

    def kill_broker(self) -> None:
        self._lose_broker("kill", next(self._to_kill), Node.kill, Node.start)

    def freeze_broker(self) -> None:
        self._lose_broker("freeze", next(self._to_freeze), Node.freeze, Node.thaw)

    def restart_brokers(self) -> None:
        self._brokers.restart_in_turn()

    def deny(self) -> None:
        self._wait_for_messages()
        with denying(self._brokers.address, next(self._to_deny)):
            workers = self._cluster.running()
            wait_until(lambda: not all(w.is_ready() for w in workers), "health to show the denial")
            time.sleep(self._chance.uniform(1, 4))

    def fill_disk(self) -> None:
        """From now on the system refuses every write to a file, as it does on a full disk."""
        worker = self._ready_victim()
        resource.prlimit(worker.process.pid, resource.RLIMIT_FSIZE, (0, 0))
        self._cluster.send("completions", [(None, _NUDGE)])
        assert worker.wait() != 0
        assert "File too large" in worker.log[-1], worker.log[-5:]
        worker.start()

    def break_refresh(self) -> None:
        def failures() -> int:
            return sum("refresh failed" in line for w in self._cluster.workers for line in w.log)

        before = failures()
        self._flag.touch()
        wait_until(lambda: failures() > before, "a refresh to fail", 240)
        self._flag.unlink()

    def _lose_broker(self, how: str, role: str, lose: Callable, bring_back: Callable) -> None:
        brokers, topics = self._brokers, self._topics
        number = self._chance.randrange(topics.partition_count)
        if role == "leader":
            victim = brokers.leader(topics[self._chance.choice([JOURNAL, *OUTPUTS])], number)
        elif role == "group coordinator":
            victim = brokers.group_coordinator(topics.group)
        else:
            victim = brokers.transaction_coordinator(f"{topics.group}.{number}")
        self._wait_for_messages()
        began = time.monotonic()
        lose(victim)
        brokers.wait_until_dropped(victim)
        self._wait_for_messages()
        bring_back(victim)
        brokers.wait_until_whole()
        self._wait_for_messages()
        pause = round(self._notifier.longest_pause(began), 1)
        self.pauses.setdefault(f"{how} {role}", []).append(pause)

    def _wait_for_messages(self) -> None:
        wait_until(lambda: all(w.is_ready() for w in self._cluster.running()), "ready workers", 300)
        now = time.monotonic()
        wait_until(lambda: self._notifier.has_heard_all(now), "a message in each partition", 300)

    def _victim(self) -> WorkerProcess:
        return self._chance.choice(self._cluster.running())

    def _ready_victim(self) -> WorkerProcess:
        worker = self._victim()
        wait_until(lambda: worker.request("/healthz")[0] == 200, "a worker to start", 240)
        return worker
