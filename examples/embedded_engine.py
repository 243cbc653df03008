"""The engine inside your own program: python examples/embedded_engine.py"""

import tempfile

from trainrec_state import Engine, Settings


def completed(learner_id: str, training_id: str, day: int) -> dict[str, str]:
    return {
        "type": "training.completed",
        "at": f"2025-03-{day:02}T09:00:00Z",
        "learner_id": learner_id,
        "training_id": training_id,
    }


history = [
    completed(f"L{number:05}", training_id, day)
    for number in range(1, 10)
    for day, training_id in enumerate(["sql-basics", "sql-joins", "sql-tuning"], 1)
]

with tempfile.TemporaryDirectory() as folder, Engine(folder, Settings(list_length=3)) as engine:
    engine.apply(history)
    engine.refresh()

    for sent in engine.apply([completed("L00042", "sql-basics", 10)]):
        print(sent.topic, sent.learner_id, sent.message and sent.message.cause)

    best = engine.recommend("L00042").trainings[0]
    print(f"{best.training_id}: {best.reason}")
    print(" -> ".join(step.id for step in engine.path("L00042").steps))

    before = engine.digest()
    engine.apply(reversed(history))
    print("Repeats change nothing:", engine.digest() == before)
