"""Creating topics with safe replication, and with as many of our settings as a cluster allows."""

import asyncio
import logging
from collections import defaultdict
from contextlib import suppress
from typing import Any, NamedTuple

from aiokafka import errors
from aiokafka.admin import NewPartitions, NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType

from streams.config import Config
from streams.kafka.layout import Layout, describe_layout, describe_settings
from streams.kafka.requirements import (
    DEAD_LETTERS,
    ESSENTIAL,
    MODELS,
    SAFE_REPLICAS,
    topic_settings,
)
from trainrec_state.errors import TrainrecError

log = logging.getLogger(__name__)

_ONE_PARTITION = (MODELS, DEAD_LETTERS, "catalog")
_DISLIKED = (
    errors.PolicyViolationError,
    errors.InvalidConfigurationError,
    errors.InvalidRequestError,
)
_DENIED = (errors.TopicAuthorizationFailedError, errors.ClusterAuthorizationFailedError)


class _Plan(NamedTuple):
    topic: str
    partitions: int
    replicas: int
    settings: dict[str, str]

    def keeping(self, keys: set[str]) -> "_Plan":
        return self._replace(settings={k: v for k, v in self.settings.items() if k in keys})


async def create_topics(
    admin: Any, config: Config, names: list[str], partitions: int
) -> dict[str, set[str]]:
    """Returns the settings that the cluster refused, by topic."""
    replicas = config.replication_factor or await _replicas(admin, config, names[0])
    plans = [
        _Plan(
            f"{config.prefix}.{name}",
            1 if name in _ONE_PARTITION else partitions,
            replicas,
            topic_settings(name, replicas),
        )
        for name in names
    ]
    failures = await _submit(admin, plans)
    disliked = [plan for plan in plans if isinstance(failures.get(plan.topic), _DISLIKED)]
    kept = await _allowed_keys(admin, disliked)
    for plan in disliked:
        del failures[plan.topic]
    failures |= await _submit(admin, [plan.keeping(kept[plan.topic]) for plan in disliked])
    if failures:
        raise _explain([plan for plan in plans if plan.topic in failures], failures)
    return {plan.topic: plan.settings.keys() - kept[plan.topic] for plan in disliked}


async def take_over(admin: Any, layout: Layout, name: str, topic: str, partitions: int) -> None:
    """Give an existing topic our settings. The caller judges the topic by what it then has."""
    wanted = topic_settings(name, layout.replicas(topic))
    for settings in (wanted, {ESSENTIAL: wanted[ESSENTIAL]}):
        resource = ConfigResource(ConfigResourceType.TOPIC, topic, settings)
        (response,) = await admin.alter_configs([resource])
        ((code, reason, *_),) = response.resources
        if not code:
            break
    else:
        log.warning("could not set up %s: %s", topic, reason or errors.for_code(code).__name__)
        return
    while not (await describe_settings(admin, [topic]))[topic].set_on_the_topic:
        await asyncio.sleep(0.05)
    if len(layout.topics[topic]) < partitions:
        with suppress(*_DENIED, *_DISLIKED):
            with suppress(errors.InvalidPartitionsError):  # Another worker was quicker.
                await admin.create_partitions({topic: NewPartitions(partitions)})
            while len((await describe_layout(admin, [topic])).topics[topic]) < partitions:
                await asyncio.sleep(0.05)
    log.info("set up %s, which the broker had created", topic)


async def _replicas(admin: Any, config: Config, name: str) -> int:
    """Three, unless the cluster really is smaller. A broker that is down does not make it so."""
    layout = await describe_layout(admin)
    live = len(layout.live_brokers)
    if live >= SAFE_REPLICAS:
        return SAFE_REPLICAS
    # KRaft also places replicas on brokers that are registered but down.
    trial = _Plan(f"{config.prefix}.{name}", 1, SAFE_REPLICAS, {})
    failure = (await _submit(admin, [trial], validate_only=True)).get(trial.topic)
    listed = len(set((config.broker or "").split(",")))
    if failure is None:
        return SAFE_REPLICAS
    if max(listed, len(layout.known_brokers)) < SAFE_REPLICAS:
        return live
    if isinstance(failure, errors.InvalidReplicationFactorError):
        raise errors.BrokerNotAvailableError(
            f"new topics need {SAFE_REPLICAS} brokers and the cluster has {live} up; start the "
            "rest, or set replication_factor"
        )
    return SAFE_REPLICAS


async def _allowed_keys(admin: Any, plans: list[_Plan]) -> dict[str, set[str]]:
    """A refusal need not name the setting, so each is tried beside the essential one."""
    kept = {plan.topic: {ESSENTIAL} for plan in plans}
    for key in sorted({key for plan in plans for key in plan.settings} - {ESSENTIAL}):
        trials = [plan.keeping(kept[plan.topic] | {key}) for plan in plans if key in plan.settings]
        failures = await _submit(admin, trials, validate_only=True)
        for trial in trials:
            if trial.topic not in failures:
                kept[trial.topic].add(key)
    return kept


async def _submit(admin: Any, plans: list[_Plan], *, validate_only: bool = False) -> dict[str, Any]:
    """Returns the errors by topic. That another worker was quicker is one only in a trial."""
    if not plans:
        return {}
    wanted = [NewTopic(p.topic, p.partitions, p.replicas, topic_configs=p.settings) for p in plans]
    response = await admin.create_topics(wanted, validate_only=validate_only)
    return {
        topic: errors.for_code(code)((reason and reason[0]) or errors.for_code(code).__name__)
        for topic, code, *reason in response.topic_errors
        if code and (validate_only or code != errors.TopicAlreadyExistsError.errno)
    }


def _explain(plans: list[_Plan], failures: dict[str, Any]) -> Any:
    alike = defaultdict(list)
    for plan in plans:
        shape = f"--partitions {plan.partitions} --config {ESSENTIAL}={plan.settings[ESSENTIAL]}"
        alike[shape].append(plan.topic)
    failure = failures[plans[0].topic]
    message = (
        f"cannot create topics ({failure.args[0].rstrip('.')}); have them made with "
        f"`kafka-topics.sh --create --replication-factor {plans[0].replicas}`: "
        + "; ".join(f"{', '.join(topics)} with `{shape}`" for shape, topics in alike.items())
    )
    may_pass = failure.retriable or isinstance(failure, _DENIED)
    return type(failure)(message) if may_pass else TrainrecError(message)
