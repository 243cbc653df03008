from collections import defaultdict

import numpy as np
import pytest

from tests.sample_events import crowd, history, training
from trainrec_state.counts import table as table_module
from trainrec_state.counts.definitions import PAIRS
from trainrec_state.counts.table import Table
from trainrec_state.facts.histories import Histories


def as_dict(cells):
    found = {tuple(cell[:3]): cell[3:] for cell in cells.tolist()}
    assert len(found) == len(cells)
    return found


@pytest.mark.parametrize(
    ("firsts", "seconds", "items"), [(1, 1, 20_000), (3000, 3, 4), (40, 2, 300), (2**31 - 1,) * 3]
)
def test_a_table_behaves_like_a_dict_as_it_grows(firsts, seconds, items, monkeypatch):
    monkeypatch.setattr(table_module, "_EXPORT_CELLS", 1000)
    random = np.random.default_rng(firsts)
    table, expected = Table(2), defaultdict(lambda: np.zeros(2, int))
    for size in (0, 1, 7, 300, 9000, 9000):
        keys = random.integers([0, 0, 1], [firsts, seconds, items], (size, 3))
        cells = np.hstack([keys, random.integers(-1, 2, (size, 2))]).astype(np.int32)
        table.add(cells)
        for cell in cells.tolist():
            expected[tuple(cell[:3])] += cell[3:]
    counted = {key: counts.tolist() for key, counts in expected.items() if counts.any()}
    assert as_dict(table.cells()) == counted

    strangers = random.integers(0, [firsts + 1, seconds + 1, items + 1], (500, 3))
    asked = np.vstack([np.array(list(expected)), strangers]).astype(np.int32)
    answers = table.get(asked[:, 2], asked[:, 0], asked[:, 1]).tolist()
    assert answers == [counted.get(tuple(key), [0, 0]) for key in asked.tolist()]
    context = next(iter(counted))[:2]
    assert as_dict(table.row(*context)) == {k: v for k, v in counted.items() if k[:2] == context}

    copy = Table(2)
    for cells in table.export():
        copy.add(cells)
    assert as_dict(copy.cells()) == counted


def test_an_empty_table_reads_as_zeros():
    table = Table(3)
    assert table.get(np.array([[0, 5]]), 7).tolist() == [[[0, 0, 0], [0, 0, 0]]]
    assert len(table.cells()) == len(table.row(7)) == 0


def test_the_top_of_a_row_skips_completed_and_retired_trainings_and_breaks_ties_by_id(open_engine):
    engine = open_engine()
    for name, size in {"Z": 2, "Y": 2, "X": 1, "Done": 4, "Retired": 5, "W": 3}.items():
        engine.apply(crowd(name, size, ["A", name]))
    engine.apply([*history("L", ["Done", "A"]), training("Retired", retired=True)])
    state, learners = engine.state, Histories.of([engine.learner("L")])
    items, scores = state.counts[PAIRS].top(learners, state.columns, 5, learners.last())
    assert [state.vocabulary.trainings.ids[item] for item in items[0]] == [*"WYZX", ""]
    assert scores[0].tolist() == [3, 2, 2, 1, 0]
