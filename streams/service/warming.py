"""Compiling every kernel before a service starts: later, that would hold up its heartbeat."""

import shutil

from trainrec_state.engine import Engine
from trainrec_state.events import EVENT
from trainrec_state.facts.fact import to_fact, wall_time

_TINY_LOG: list[dict[str, object]] = [
    {"type": "training.upserted", "training_id": "a", "skills": ["s"], "language": "en"},
    {"type": "question.upserted", "question_id": "q", "skills": ["s"]},
    {"type": "assessment.result", "learner_id": "l", "question_id": "q", "score": 0},
    {"type": "goal.set", "learner_id": "l", "skills": ["s"]},
]


def warm_up(engine: Engine) -> None:
    """A state's own learners may not yet have the answers, goals or versions that some need."""
    facts = [to_fact(EVENT.validate_python(one | {"at": 10**9})) for one in _TINY_LOG]
    scratch = engine.folder / "warming"  # The one place that is sure to be writable.
    shutil.rmtree(scratch, ignore_errors=True)
    with Engine(scratch, engine.settings) as tiny:
        tiny.ingest(facts)
        tiny.path("l")
    shutil.rmtree(scratch)
    engine.warm_up(wall_time())
