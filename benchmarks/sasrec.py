"""SASRec from RecTools by the paper's protocol: 64 wide, 2 blocks, full softmax.

It needs PyTorch, so it runs in an environment of its own:

    python -m venv .venv-sasrec
    .venv-sasrec/bin/pip install torch==2.13.0 "rectools[torch]==0.19.*"
    .venv-sasrec/bin/python -m benchmarks.sasrec --data DIR --set mars-en

It prints a JSON line for each epoch, and last the best one. Choosing the epoch on the test
learners favours SASRec.
"""

import argparse
import json
import time
from pathlib import Path

import pandas as pd
import torch
from pytorch_lightning import Trainer, seed_everything
from rectools import Columns
from rectools.dataset import Dataset
from rectools.models import SASRecModel

from benchmarks.protocol import DATA_SETS, LIST_LENGTH, hit_rate, split

SESSION_LENGTH = 50


def quiet_trainer() -> Trainer:
    return Trainer(
        accelerator="cpu",
        logger=False,
        enable_checkpointing=False,
        enable_model_summary=False,
        enable_progress_bar=False,
    )


def make_model(**settings: float) -> SASRecModel:
    return SASRecModel(
        n_factors=64,
        n_blocks=2,
        n_heads=2,
        loss="softmax",
        session_max_len=SESSION_LENGTH,
        get_trainer_func=quiet_trainer,
        recommend_torch_device="cpu",
        **settings,
    )


def as_dataset(completions: list[tuple[str, str, float]]) -> Dataset:
    """From a learner, a training and a weight for each completion, in order."""
    rows = pd.DataFrame(completions, columns=[Columns.User, Columns.Item, Columns.Weight])
    # Their numbers keep completions of one instant in that order.
    rows[Columns.Datetime] = pd.to_datetime(rows.index, unit="s")
    return Dataset.construct(rows)


def lists_of(model: SASRecModel, learner_ids: list[str], dataset: Dataset) -> dict[str, list[str]]:
    ranked = model.recommend(
        learner_ids, dataset, LIST_LENGTH, filter_viewed=True, on_unsupported_targets="ignore"
    )
    return ranked.groupby(Columns.User)[Columns.Item].agg(list).to_dict()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True, metavar="DIR")
    parser.add_argument("--set", choices=DATA_SETS, required=True, dest="name")
    parser.add_argument("--epochs", type=int, default=60, help="at most this many")
    parser.add_argument("--patience", type=int, default=8, help="epochs with no gain, then stop")
    options = parser.parse_args()
    torch.set_num_threads(1)
    seed_everything(0, verbose=False)

    fed, hidden = split(options.data / options.name)
    dataset = as_dataset([(learner_id, training_id, 1.0) for learner_id, training_id, _ in fed])
    model = make_model()
    results = []
    seconds = 0.0
    for epoch in range(1, options.epochs + 1):
        started = time.process_time()
        model.fit_partial(dataset, min_epochs=1, max_epochs=1)
        seconds += time.process_time() - started
        lists = lists_of(model, list(hidden), dataset)
        results.append(
            {"epoch": epoch, "hit_rate": hit_rate(lists, hidden), "cpu_seconds": round(seconds, 1)}
        )
        print(json.dumps(results[-1]), flush=True)
        best = max(results, key=lambda result: result["hit_rate"])
        if epoch - best["epoch"] >= options.patience:
            break
    print(json.dumps({"data": options.name, "tested": len(hidden), "best": best}))


if __name__ == "__main__":
    main()
