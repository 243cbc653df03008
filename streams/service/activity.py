"""What a running service has been doing, for Prometheus and for the console."""

import logging
import math
import time
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

import msgspec
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from trainrec_state.engine import Engine
from trainrec_state.errors import describe
from trainrec_state.messages import LEARNER_TOPICS, DeadLetter
from trainrec_state.outbox.outbox import Delivery
from trainrec_state.store.metadata import FITTED_AT, INCIDENTS

log = logging.getLogger(__name__)
_KEPT, _REPEAT_SECONDS, _OPEN_SECONDS = 50, 60, 86_400
OVERDUE_SECONDS = 5
_LATENCY_SECONDS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60, 600)


class Activity(Collector):
    """Holds no learner's data."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self.started_at = time.time()
        self._lists_computed = 0
        # The second since 1970, and how many events were applied in it. Idle seconds are left out.
        self.applied_by_second: deque[list[int]] = deque(maxlen=3600)
        self._standing: dict[str, Collection[str]] = {}
        self._waits: list[tuple[float, str]] = []

        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        registry.register(self)
        self.events = Counter("trainrec_events", "Events", ["outcome"], registry=registry)
        self.skips = Counter("trainrec_skipped", "Input skipped", ["reason"], registry=registry)
        self.messages = Counter("trainrec_messages", "Messages sent", ["topic"], registry=registry)
        self.refreshes = Counter("trainrec_refreshes", "Model fits", ["outcome"], registry=registry)
        self.lag = Gauge("trainrec_lag_events", "Records to go", ["stage"], registry=registry)
        self.owned = Gauge("trainrec_owned_partitions", "Partitions served", registry=registry)
        self.incidents = Counter("trainrec_incidents", "To look into", ["kind"], registry=registry)
        self.latency = Histogram(
            "trainrec_latency_seconds",
            "From a batch's earliest event being published to its messages being committed",
            buckets=_LATENCY_SECONDS,
            registry=registry,
        )
        for outcome in ("applied", "repeated", "rejected"):
            self.events.labels(outcome)
        for outcome in ("fitted", "failed"):
            self.refreshes.labels(outcome)

    def folded(self, applied: int, total: int) -> None:
        self.events.labels("applied").inc(applied)
        self.events.labels("repeated").inc(total - applied)
        second = int(time.time())
        if not self.applied_by_second or self.applied_by_second[-1][0] != second:
            self.applied_by_second.append([second, 0])
        self.applied_by_second[-1][1] += applied

    def rejected(self, letters: Sequence[DeadLetter]) -> None:
        self.events.labels("rejected").inc(len(letters))

    def skipped(self, reasons: Mapping[str, int]) -> None:
        for reason, count in reasons.items():
            self.skips.labels(reason).inc(count)

    def sent(self, delivery: Delivery) -> None:
        answers = delivery.answers
        for topic in LEARNER_TOPICS:
            sent = sum(len(part.keys) for part in answers.parts if part.topic == topic)
            self.messages.labels(topic).inc(sent)
        self._lists_computed += answers.lists_computed
        for failure in answers.failures:
            text = f"a learner's messages could not be made: {describe(failure)}"
            self.report("failed_message", text)

    def report(self, kind: str, text: str) -> None:
        """Say in the log, a metric and the console what an operator must look into."""
        self.incidents.labels(kind).inc()
        held = self._engine.get(INCIDENTS)
        if not held or held[-1][2] != text or time.time() - held[-1][0] > _REPEAT_SECONDS:
            log.error("%s", text)
            others = [one for one in held if one[2] != text]
            self._engine.set(INCIDENTS.to([*others, (time.time(), kind, text)][-_KEPT:]))

    def report_standing(self, kind: str, texts: Collection[str]) -> None:
        """All that holds now of one kind. Each is reported once, and is open while it holds."""
        for text in texts:
            if text not in self._standing.get(kind, ()):
                self.report(kind, text)
        self._standing[kind] = texts

    def open_incidents(self) -> list[str]:
        """The kinds that still hold, or that happened within a day."""
        since = time.time() - _OPEN_SECONDS
        recent = {kind for at, kind, _ in self._engine.get(INCIDENTS) if at > since}
        standing = {kind for kind, texts in self._standing.items() if texts}
        return sorted(recent.difference(self._standing) | standing)

    @contextmanager
    def waiting_for(self, what: str) -> Iterator[None]:
        """A write that is retried for long has not failed yet, but is no sign of health."""
        self._waits.append(wait := (time.monotonic(), what))
        try:
            yield
        finally:
            self._waits.remove(wait)

    def overdue(self) -> str | None:
        if self._waits and time.monotonic() - self._waits[0][0] > OVERDUE_SECONDS:
            return f"waiting for {self._waits[0][1]}"
        return None

    def model_age(self) -> float | None:
        """Seconds since the model in service was fitted, or if that is unknown since the start."""
        if not self._engine.model.parts:
            return None
        fitted_at, now = self._engine.get(FITTED_AT) or math.inf, time.time()
        return now - (fitted_at if fitted_at <= now else min(self.started_at, now))

    def collect(self) -> Iterable[Metric]:
        yield CounterMetricFamily("trainrec_lists_computed", "Lists scored", self._lists_computed)
        # A retraction lowers these two, so they are gauges, under the names of the first release.
        hits, completions = msgspec.structs.astuple(self._engine.hit_rate())
        yield GaugeMetricFamily(
            "trainrec_completions_after_list_total",
            "Live completions by learners who had a list; the same on every worker",
            completions,
        )
        yield GaugeMetricFamily("trainrec_hits_total", "Those that the list held", hits)
        if completions:
            yield GaugeMetricFamily("trainrec_hit_rate", "Their ratio", hits / completions)
        if (age := self.model_age()) is not None:
            yield GaugeMetricFamily("trainrec_model_age_seconds", "Since the last fit", age)
        reviewing = self._engine.outbox.is_reviewing
        yield GaugeMetricFamily("trainrec_reviewing", "1 while rules are re-checked", reviewing)
