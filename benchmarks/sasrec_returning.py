"""SASRec by the returning-learner protocol, tuned again every week on those who were just active.

It runs in the environment that benchmarks/sasrec.py describes:

    .venv-sasrec/bin/python -m benchmarks.sasrec_returning --data DIR --set mars-en

The epochs of the first fit, and how to tune each week, are chosen on the last returns before the
cut. The figures go to sasrec_returning.json, where benchmarks.returning reads them.
"""

import argparse
import json
import logging
import time
import warnings
from bisect import bisect_left
from collections.abc import Sequence
from copy import deepcopy
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import torch
from pytorch_lightning import seed_everything
from rectools.models import SASRecModel

from benchmarks.protocol import LIST_LENGTH, SASREC_FIGURES, TIMED_SETS, completions
from benchmarks.sasrec import SESSION_LENGTH, as_dataset, lists_of, make_model
from streams.evaluation.next.returns import Arrival, Completion, arrivals, cut_day, marks

VALIDATION_RETURNS = 400
MAX_EPOCHS, EPOCHS_BETWEEN_CHECKS, CHECKS_WITHOUT_GAIN = 42, 3, 3
Marked = list[tuple[Arrival, bool, float]]


class Tuning(NamedTuple):
    """Each week, so many epochs over the learners who were active in so many days."""

    days: int
    epochs: int


TUNINGS = Tuning(7, 2), Tuning(7, 8), Tuning(28, 3)


class WeeklySasrec:
    def __init__(self, log: Sequence[Completion]) -> None:
        self.log = log
        self.model: SASRecModel = make_model(lr=0.003)
        # RecTools cannot add an item to a fitted model, so every fit begins with sessions that name
        # the whole catalogue. They weigh next to nothing: with 0, a batch of them alone gives NaN.
        self._catalogue = [
            (f"catalogue {place // SESSION_LENGTH}", training_id, 1e-6)
            for place, training_id in enumerate(sorted({one.training_id for one in log}))
        ]
        if len(self._catalogue) % SESSION_LENGTH == 1:  # A session of one would be dropped.
            self._catalogue[-1] = self._catalogue[-2][0], *self._catalogue[-1][1:]

    def fit(self, day: int, epochs: int, active_since: float = float("-inf")) -> None:
        known = self._before(day)
        if active := {one.learner_id for one in known if one.at >= active_since}:
            rows = [(key, item, 1.0) for _, key, item in known if key in active]
            self.model.fit_partial(as_dataset(self._catalogue + rows), epochs, epochs)

    def ask(self, returns: dict[int, list[Arrival]]) -> Marked:
        """Each return is a user of its own, with the history that the learner had that midnight."""
        asked = [one for own in returns.values() for one in own]
        histories: dict[str, list[str]] = {one.learner_id: [] for one in asked}
        for _, learner_id, training_id in self.log:
            histories.get(learner_id, []).append(training_id)
        rows = [
            (str(place), training_id, 1.0)
            for place, one in enumerate(asked)
            for training_id in histories[one.learner_id][: one.done]
        ]
        users = [str(place) for place in range(len(asked))]
        lists = lists_of(self.model, users, as_dataset(self._catalogue + rows)) if asked else {}
        return [(one, *marks(one, lists[user])) for user, one in zip(users, asked, strict=True)]

    def live_through(self, start: int, end: int, tuning: Tuning) -> Marked:
        marked = []
        for week in range(start, end, 7):
            self.fit(week, tuning.epochs, week - tuning.days)
            marked += self.ask(self.returns(week, min(week + 7, end)))
        return marked

    def returns(self, start: int, end: int) -> dict[int, list[Arrival]]:
        days = arrivals(self.log, start).items()
        return {day: [one for one in own if one.done] for day, own in days if day < end}

    def saved(self) -> dict[str, torch.Tensor]:
        return deepcopy(self.model.torch_model.state_dict())

    def restore(self, weights: dict[str, torch.Tensor]) -> None:
        self.model.torch_model.load_state_dict(weights)
        self.model.lightning_model.optimizer.state.clear()

    def _before(self, day: int) -> Sequence[Completion]:
        return self.log[: bisect_left(self.log, day, key=lambda one: one.at)]


def hit_rate(marked: Marked) -> float:
    return fmean(hit for _, hit, _ in marked)


def choose(peer: WeeklySasrec, cut: int) -> tuple[int, Tuning]:
    """Leaves the peer as the best choices have made it by the cut."""
    days = [day for day, own in peer.returns(0, cut).items() for _ in own]
    start = days[-min(VALIDATION_RETURNS, len(days) // 4)]
    validation, fits = peer.returns(start, cut), {}
    for epochs in range(EPOCHS_BETWEEN_CHECKS, MAX_EPOCHS + 1, EPOCHS_BETWEEN_CHECKS):
        peer.fit(start, EPOCHS_BETWEEN_CHECKS)
        fits[epochs] = hit_rate(peer.ask(validation)), peer.saved()
        print(f"{epochs} epochs: {fits[epochs][0]:.3f} before the cut", flush=True)
        best = max(fits, key=lambda key: fits[key][0])
        if epochs - best >= CHECKS_WITHOUT_GAIN * EPOCHS_BETWEEN_CHECKS:
            break
    tuned = {}
    for tuning in TUNINGS:
        peer.restore(fits[best][1])
        tuned[tuning] = hit_rate(peer.live_through(start, cut, tuning)), peer.saved()
        print(f"{tuning}: {tuned[tuning][0]:.3f} before the cut", flush=True)
    tuning = max(tuned, key=lambda key: tuned[key][0])
    peer.restore(tuned[tuning][1])
    return best, tuning


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True, metavar="DIR")
    parser.add_argument("--set", choices=TIMED_SETS, required=True, dest="name")
    options = parser.parse_args()
    torch.set_num_threads(1)
    seed_everything(0, verbose=False)
    logging.disable(logging.INFO)
    warnings.simplefilter("ignore")

    log = completions(options.data / options.name)
    peer, cut = WeeklySasrec(log), cut_day(log)
    epochs, tuning = choose(peer, cut)
    marked = peer.live_through(cut, int(log[-1].at) + 1, tuning)
    slices = {
        key: {
            "tested": len(own),
            "hit_rate": round(hit_rate(own), 4),
            "ahead": round(fmean(ahead for *_, ahead in own), 4),
        }
        for key in ("all", "away", "young")
        if (own := [one for one in marked if key in one[0].slices])
    }
    figures = {"list_length": LIST_LENGTH, "epochs": epochs, "weekly": tuning._asdict()}
    figures |= {"cpu_seconds": round(time.process_time()), "slices": slices}
    print(json.dumps(figures))
    earlier = json.loads(SASREC_FIGURES.read_text()) if SASREC_FIGURES.exists() else {}
    SASREC_FIGURES.write_text(json.dumps(earlier | {options.name: figures}, indent=2) + "\n")


if __name__ == "__main__":
    main()
