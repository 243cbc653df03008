"""The Quix job in idiomatic Faust, with its tables: python faust_job.py BROKER PREFIX STATE_FOLDER

It runs at least once, because Faust's `exactly_once` miscounts after a crash.
"""

import logging
import sys

import faust

broker, prefix, folder = sys.argv[1:]
app = faust.App(
    prefix,
    broker=f"kafka://{broker}",
    store="rocksdb://",
    datadir=folder,
    web_enabled=False,
    web_bind="127.0.0.1",
    topic_partitions=4,
)
events = app.topic(f"{prefix}.events")
requests = app.topic(f"{prefix}.requests", internal=True, key_type=str)
lists = app.topic(f"{prefix}.lists")
options = {"driver": "rocksdict"}
last_trainings = app.Table("last", options=options)
counts = app.Table("counts", default=int, options=options)
tops = app.Table("top", default=list, options=options)


@app.agent(events)
async def follow_learner(stream):
    async for event in stream:
        learner = event["learner_id"]
        last = last_trainings.get(learner)
        if event["type"] == "training.completed":
            if last:
                await requests.send(key=last, value={"next": event["training_id"]})
            last = last_trainings[learner] = event["training_id"]
        await requests.send(key=last or "none", value={"learner_id": learner})


@app.agent(requests)
async def follow_training(stream):
    async for training, request in stream.items():
        top = tops[training]
        if "learner_id" in request:
            await lists.send(key=request["learner_id"], value=request | {"trainings": top})
            continue
        following = request["next"]
        count = counts[f"{training}/{following}"] = counts[f"{training}/{following}"] + 1
        if len(top) < 5 or count >= top[-1][1]:
            others = [entry for entry in top if entry[0] != following]
            tops[training] = sorted([*others, [following, count]], key=lambda e: (-e[1], e[0]))[:5]


if __name__ == "__main__":
    worker = faust.Worker(app, loglevel=logging.ERROR, quiet=True, redirect_stdouts=False)
    # At any level that is set for it, Faust turns the root logger to DEBUG, which costs it 20%.
    logging.disable(logging.WARNING)
    worker.execute_from_commandline()
