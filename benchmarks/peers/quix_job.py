"""Next-Frequent in Quix Streams, exactly once: python quix_job.py BROKER PREFIX STATE_FOLDER

State belongs to a message key, so the bigram counts take a repartition by training. Each count
has a state key of its own and the top five are kept beside them, so no event reads a whole row.
It leaves out the validation, de-duplication, business rules and reasons that trainrec has.
"""

import sys

from quixstreams import Application, State


def follow_learner(event: dict, state: State) -> list[dict]:
    last, training = state.get("last"), None
    if event["type"] == "training.completed":
        training = event["training_id"]
        state.set("last", training)
    ask = {"training": training or last or "none", "learner_id": event["learner_id"]}
    return [{"training": last, "next": training}, ask] if last and training else [ask]


def follow_training(request: dict, state: State) -> dict | None:
    top = state.get("top", [])
    if "learner_id" in request:
        return {"learner_id": request["learner_id"], "trainings": top}
    following = request["next"]
    count = state.get(f"count/{following}", 0) + 1
    state.set(f"count/{following}", count)
    if len(top) < 5 or count >= top[-1][1]:
        others = [entry for entry in top if entry[0] != following]
        state.set("top", sorted([*others, [following, count]], key=lambda e: (-e[1], e[0]))[:5])
    return None


def main(broker: str, prefix: str, folder: str) -> None:
    app = Application(
        broker_address=broker,
        consumer_group=prefix,
        auto_offset_reset="earliest",
        processing_guarantee="exactly-once",
        state_dir=folder,
        loglevel="WARNING",
    )
    lists = (
        app.dataframe(app.topic(f"{prefix}.events"))
        .apply(follow_learner, stateful=True, expand=True)
        .group_by("training")
        .apply(follow_training, stateful=True)
        .filter(bool)
    )
    lists.to_topic(app.topic(f"{prefix}.lists"), key=lambda message: message["learner_id"])
    app.run()


if __name__ == "__main__":
    main(*sys.argv[1:])
