"""What the default ranker promises beyond the contract of every method."""

import subprocess
import sys
from dataclasses import replace
from functools import partial
from random import Random

import numpy as np
import pytest

from tests.methods.company import company, feed, history, project, ranked, training
from trainrec_state import Engine
from trainrec_state.counts import definitions as tables
from trainrec_state.counts.table import Table
from trainrec_state.facts.histories import Histories
from trainrec_state.methods.protocol import Evidence
from trainrec_state.methods.ranker import fitting, kernels, network
from trainrec_state.methods.ranker.catalog_index import Listing, Trait
from trainrec_state.methods.ranker.features import FEATURES, READINGS
from trainrec_state.methods.ranker.inputs import InputReader
from trainrec_state.methods.ranker.layout import FeatureLayout
from trainrec_state.methods.ranker.leaders import Leaders
from trainrec_state.methods.ranker.method import Ranker
from trainrec_state.methods.ranker.tastes import Tastes
from trainrec_state.models.model import Model

TITLES = {"a": "Fire drill", "b": "Budgets", "m": "Pivot tables", "z": "Pivot table charts"}
NAMES = [f"T{number}" for number in range(240)]
GROUPS = {f"G{group}": " ".join(NAMES[group::8]) for group in range(8)}


def wanderers(seed, learners):
    """Half of all steps are drawn from the project's group. The rest go back by one id."""
    random = Random(seed)
    histories = []
    for _ in range(learners):
        team, taken = random.randrange(8), [random.randrange(len(NAMES))]
        for _ in range(random.randint(2, 12)):
            favourite = random.randrange(team, len(NAMES), 8)
            taken.append((taken[-1] - 1) % len(NAMES) if random.random() < 0.5 else favourite)
        histories.append(" ".join([f";P{team}", *(NAMES[n] for n in dict.fromkeys(taken))]))
    return histories


HISTORIES = wanderers(seed=1, learners=400)
LEARNERS = [f"L{number}" for number in range(len(HISTORIES))]
EVENTS = [*(project(f"P{n}", groups=[f"G{n}"]) for n in range(8)), *company(HISTORIES, GROUPS)]


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    with Engine(tmp_path_factory.mktemp("ranker")) as engine:
        feed(engine, EVENTS).refresh()
        yield engine


def ranker(engine, parameters=None):
    return Ranker("ranker", engine.state, Model({"ranker": parameters} if parameters else {}))


def best(engine, learner_id):
    """The first entry's training, evidence and source."""
    ranking = ranker(engine).rank(Histories.of([engine.learner(learner_id)]), 1)
    ids = engine.state.vocabulary.trainings.ids
    evidence = Evidence(ranking.evidence[0, 0])
    return ids[ranking.trainings[0, 0]], evidence, ids[ranking.sources[0, 0]]


def strangers(engine, histories):
    """Learners who are in no count, without their last training, and that training."""
    numbers = engine.state.vocabulary
    lines = [text.split() for text in histories]
    lengths = np.array([len(line) - 1 for line in lines])
    projects = numbers.projects.find(line[0][1:] for line in lines)
    trainings = numbers.trainings.find(name for line in lines for name in line[1:])
    ends, in_project = np.cumsum(lengths), np.repeat(projects, lengths)
    at = np.full(len(trainings), engine.state.clock)
    current = {"project": projects, "role": 0 * projects}
    by_step = {"training": trainings, "project": in_project, "role": 0 * in_project, "at": at}
    whole = Histories(ends - lengths, ends, current, by_step)
    return whole.before(np.arange(len(lines)), ends - 1), trainings[ends - 1]


def test_the_fitted_network_predicts_strangers_better_than_the_fixed_blend(engine):
    learners, answers = strangers(engine, wanderers(seed=2, learners=1000))
    chances = []
    for method in (ranker(engine), engine.recommender.method("ranker")):
        ranking = method.rank(learners, 5)
        chances.append((ranking.scores * (ranking.trainings == answers[:, None])).sum(1).mean())
    assert chances[1] > 1.5 * chances[0]


def test_a_fit_on_noise_does_not_find_the_answers_in_its_own_counts(open_engine):
    random = Random(3)
    noise = [" ".join(random.sample(NAMES, 6)) for _ in range(600)]
    engine = feed(open_engine(), company(noise))
    parameters = ranker(engine).fit()
    # Had an example's own steps been counted, any pair seen once would look like a sure thing.
    scores = ranker(engine, parameters).rank(engine.state.histories(), 1).scores
    assert parameters is not None
    assert scores.mean() < 3 / kernels.CANDIDATES


def test_the_same_events_in_any_order_give_the_same_weights_and_scores(engine, open_engine):
    shuffled = feed(open_engine(), Random(0).sample(EVENTS, len(EVENTS)))
    fitted, expected = ranker(shuffled).fit(), engine.model.parts["ranker"]
    assert Model({"ranker": fitted}).version == Model({"ranker": expected}).version
    assert ranked(shuffled, ranker(shuffled, fitted), LEARNERS) == ranked(
        engine, "ranker", LEARNERS
    )


def test_scores_are_the_same_to_the_bit_alone_and_in_a_batch(engine):
    alone = [ranked(engine, "ranker", [learner])[0] for learner in LEARNERS[::20]]
    assert alone == ranked(engine, "ranker", LEARNERS)[::20]


def test_scores_are_probabilities_over_the_shortlist(engine):
    scores = engine.recommender.method("ranker").rank(engine.state.histories(), 100).scores
    assert (scores >= 0).all()
    assert scores.sum(axis=1) == pytest.approx(1, abs=1e-5)


def test_with_too_little_data_the_fixed_blend_serves(open_engine):
    engine = feed(open_engine(), company(["m a", "m z", "m z", "m"]))
    engine.refresh()
    assert "ranker" not in engine.model.parts
    assert list(ranked(engine, "ranker", ["L3"])[0]) == ["z", "a"]


def test_a_refit_is_adopted_only_if_it_validates_better(engine, monkeypatch):
    good = engine.model.parts["ranker"]
    bad = good | {"direct": -good["direct"], "out": -good["out"]}
    assert np.array_equal(ranker(engine, bad).fit()["out"], good["out"])
    monkeypatch.setattr(fitting, "descend", lambda *_: bad)
    assert ranker(engine, good).fit()["out"] is good["out"]
    assert ranker(engine).fit() is None


def test_weights_fitted_for_other_features_are_not_used(engine):
    other = Ranker("ranker", engine.state, Model(), FEATURES[1:]).fit()
    assert ranked(engine, ranker(engine, other), LEARNERS) == ranked(
        engine, ranker(engine), LEARNERS
    )


def test_a_ranker_that_saw_the_counts_change_agrees_with_a_new_one(engine, open_engine):
    parameters = engine.model.parts["ranker"]
    growing = feed(open_engine(), EVENTS[:-1500])
    live = ranker(growing, parameters)
    before = ranked(growing, live, LEARNERS[:100])
    feed(growing, [*EVENTS[-1500:], training("T7", day=1, retired=True), *history("N", "T3 new")])
    after = ranked(growing, live, LEARNERS[:100])
    assert after != before
    assert after == ranked(growing, ranker(growing, parameters), LEARNERS[:100])


def test_an_erased_learners_own_training_is_not_offered_as_a_neighbour(open_engine):
    engine = feed(open_engine(), company(["a1", "a2", "a3"]))
    assert "a2" in ranked(engine, "ranker", ["L0"])[0]
    feed(engine, [{"type": "learner.erased", "learner_id": "L1", "at": "2025-01-01T00:00:00Z"}])
    assert list(ranked(engine, "ranker", ["L0"])[0]) == ["a3"]


def plain_reading(state, reader, term, situation, candidates):
    """One term, from whole rows and traits."""
    first, second = (situation.context[:, key] for key in (term.first, term.second))
    is_keyed = ((first != 0) | (term.first == 0))[:, None]
    if isinstance(term.table, Trait):
        if term.table is Trait.STANDING:
            return np.broadcast_to(np.arange(kernels.CANDIDATES), candidates.shape)
        trait = reader.index.traits[:, term.table]
        own, key = trait[candidates], first[:, None]
        other = trait[key] if term.how >= kernels.SAME else key
        gap = (own - other) * (-1 if term.how == kernels.BEHIND else 1)
        learners = situation.learners
        done = [learners.training[a:b] for a, b in zip(learners.starts, learners.ends, strict=True)]
        values = {
            kernels.AS_IS: own,
            kernels.COMPLETED: np.array(list(map(np.isin, own, done))),
            kernels.BELOW: own < other,
            kernels.APART: abs(gap),
            kernels.AHEAD: 8 * (gap > 0) / np.maximum(gap, 1),
            kernels.BEHIND: 8 * (gap > 0) / np.maximum(gap, 1),
        }.get(term.how, (own == other) & (other != 0))
        return term.weight * values * is_keyed
    is_listed = isinstance(term.table, Listing)
    table = reader.index.listings[term.table] if is_listed else state.counts[term.table]
    counters, expected = table.get(candidates, first, second)[..., :3], np.zeros(candidates.shape)
    scores = counters @ READINGS[term.table].mix[: counters.shape[2]]
    expected += term.weight * (scores if term.counter < 0 else counters[..., term.counter])
    expected *= is_keyed & (scores >= (1 if is_listed else term.table.least))
    if term.how >= kernels.OF_TAKERS:
        expected /= state.counts[tables.POPULARITY].get(first) + kernels.DOUBT
    return np.sqrt(expected) if term.how == kernels.ROOT_OF_TAKERS else expected


def test_each_sum_of_terms_equals_a_plain_reading_of_the_tables(engine):
    whole_rows = {rows: reading._replace(kept=len(NAMES)) for rows, reading in READINGS.items()}
    state, reader = engine.state, InputReader(engine.state, FeatureLayout(FEATURES, whole_rows))
    learners = replace(state.histories().select(slice(60)), asked_at=np.full(60, state.clock))
    ((_, situation),) = reader.situations(learners)
    no_tastes = Tastes.of(state.vocabulary.trainings, None)
    (inputs,) = reader.describe(reader.shortlists(situation), no_tastes)
    checked = 0
    for line, feature in enumerate((f for f in FEATURES if isinstance(f.value, list)), 1):
        if not (feature.doubt or feature.value[0].how == kernels.OF_OPEN):
            reading = partial(plain_reading, state, reader)
            expected = sum(reading(term, situation, inputs.candidates) for term in feature.value)
            expected = network.squashed(expected.astype(np.float32))
            assert np.allclose(inputs.each[:, line], expected, atol=1e-4), feature.name
            checked += expected.any()
    assert checked > 25


@pytest.mark.parametrize("room", [16, 1 << 14])
def test_kept_leaders_are_those_of_their_row_however_it_changes(room, monkeypatch):
    monkeypatch.setattr("trainrec_state.methods.ranker.leaders._FIRST_KEPT_CELLS", room)
    random, table, leaders = np.random.default_rng(0), Table(2), Leaders(1, 20)
    id_rank = np.append(0, 1 + random.permutation(99)).astype(np.int32)
    context = np.column_stack([np.zeros(5), np.arange(1, 6)]).astype(np.int32)
    rule = np.array([4, 20, 2, 1, 0, 2])
    for size in [30, 60, 5, 900, 5, 0, 5, -600, 5, -300, 40]:
        changes = random.integers([1, 0, 1, 0, 0], [6, 1, 100, 3, 2], (abs(size), 5), np.int32)
        if size < 0:
            changes = random.permutation(table.cells())[: len(table.cells()) * 4 // 5]
            changes[:, 3:] *= -1
        table.add(changes)
        leaders.begin(5, id_rank)
        spans = np.zeros((5, 1, 4), np.int32)
        leaders.find(table, rule, np.array([[0, 1, 0]]), context, spans)
        for first, (begin, head, tail, total) in enumerate(spans[:, 0], 1):
            scores = {item: 2 * a + b for *_, item, a, b in table.row(first) if 2 * a + b >= 2}
            best = sorted(scores, key=lambda item: (-scores[item], id_rank[item]))
            found = zip(leaders.items[begin:tail], leaders.counts[begin:tail, 0], strict=True)
            assert dict(found) == {item: scores[item] for item in best[:20]}
            assert set(leaders.items[begin:head]) == set(best[:4])
            assert total == sum(scores.values()) or not scores


def test_a_longer_ranking_begins_with_the_shorter(engine):
    method, learners = engine.recommender.method("ranker"), engine.state.histories()
    short, long = method.rank(learners, 10), method.rank(learners, 60)
    assert np.array_equal(long.trainings[:, :10], short.trainings)
    assert long.trainings[:, kernels.CANDIDATES].all()


def test_the_shortlist_holds_the_leaders_of_a_wide_row_with_ties_by_id(open_engine):
    followers = Random(4).sample(NAMES, len(NAMES))
    engine = feed(open_engine(), company(["m", *(f"m {n}" for n in followers + followers[:10])]))
    (line,) = ranked(engine, "ranker", ["L0"], limit=64)
    assert set(followers[:10] + sorted(followers[10:])[:30]) <= set(line)


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        (company(["m", *["m z", "b", "n"] * 5]), ("z", Evidence.NEXT, "m")),
        (company(["m x", *["m z"] * 9, "y"]), ("z", Evidence.TOGETHER, "m")),
        (company([";P", *[";P z", "b", "b"] * 5]), ("z", Evidence.TEAM, "")),
        (company([";P", *["z", "z", "b"] * 5]), ("z", Evidence.POPULAR, "")),
        (
            [*company(["m"]), *(training(n, title=t) for n, t in TITLES.items())],
            ("z", Evidence.SIMILAR, "m"),
        ),
    ],
)
def test_an_entry_names_what_put_it_first(open_engine, events, expected):
    assert best(feed(open_engine(), events), "L0") == expected


def test_a_newcomer_on_a_new_project_gets_its_group(open_engine):
    others = [name for name in NAMES[:80] for _ in range(2)]
    events = [*company([";P", "z", "z", *others], {"Java": "z"}), project("P", groups=["Java"])]
    assert best(feed(open_engine(), events), "L0") == ("z", Evidence.PROJECT_GROUP, "")


def test_a_newcomer_with_only_a_role_gets_what_that_role_takes(open_engine):
    events = company([";P", *[";Q z", "b", "b"] * 5])
    roles = [event | {"role": "tester"} if "project_id" in event else event for event in events]
    assert best(feed(open_engine(), roles), "L0") == ("z", Evidence.ROLE, "")


def test_every_entry_of_a_fitted_ranker_has_the_evidence_that_it_names(engine):
    state, learners = engine.state, engine.state.histories()
    ranking = engine.recommender.method("ranker").rank(learners, 10)
    trainings, sources = ranking.trainings.ravel(), ranking.sources.ravel()
    projects, group = np.repeat(learners.current_project, 10), state.columns.group
    borne_out = {
        Evidence.NEXT: state.counts[tables.PAIRS].get(trainings, sources)[:, tables.BIGRAM],
        Evidence.TOGETHER: state.counts[tables.PAIRS].get(trainings, sources).sum(axis=1),
        Evidence.TEAM: state.counts[tables.TEAM].get(trainings, projects)[:, 0],
        Evidence.SAME_GROUP: group[trainings] == group[sources],
        Evidence.ROLE: np.zeros(len(trainings)),
    }
    assert len(np.unique(ranking.evidence)) >= 3
    for evidence, counts in borne_out.items():
        assert counts[ranking.evidence.ravel() == evidence].all(), evidence


def test_gradients_match_finite_differences():
    random = np.random.default_rng(0)
    shapes = {"first": (6, 9), "second": (4, 6), "out": (4,), "direct": (3, 5)}
    weights = {name: random.normal(size=shape) for name, shape in shapes.items()}
    each, shared, by_logit = (random.normal(size=shape) for shape in ((3, 5, 8), (3, 4), (3, 8)))
    run, tiny = network.forward(weights, each, shared), 1e-7
    for name, gradient in network.gradients(weights, each, shared, run, by_logit).items():
        step = tiny * random.normal(size=gradient.shape)
        moved = network.forward(weights | {name: weights[name] + step}, each, shared).logits
        assert ((moved - run.logits) * by_logit).sum() == pytest.approx(
            (gradient * step).sum(), 1e-3
        )


def test_importing_the_ranker_does_not_load_sparse_matrices():
    code = (
        "import sys, trainrec_state.methods.ranker.method; sys.exit('scipy.sparse' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
