"""Each of the paper's methods against a plain reading that scans the histories for every query."""

from collections import Counter
from itertools import chain, combinations, pairwise, zip_longest

import pytest

from tests.methods.company import (
    RANDOM_GROUPS,
    RANDOM_PROJECTS,
    feed,
    random_company,
    random_histories,
    ranked,
    training,
)
from trainrec_state import Engine
from trainrec_state.methods import METHODS, mining
from trainrec_state.models.mdp import FACTORS, Values

LIMIT = 6
GROUP = dict.fromkeys("mn", "") | {
    name: group for group, names in RANDOM_GROUPS.items() for name in names.split()
}


class Person:
    def __init__(self, text):
        self.done, self.projects, self.project = [], [], None
        for word in text.split():
            if word.startswith(";"):
                self.project = word[1:]
            else:
                self.done.append(word)
                self.projects.append(self.project)

    def projection(self, project):
        return [t for t, own in zip(self.done, self.projects, strict=True) if own == project]


def unique(names):
    return [name for name in dict.fromkeys(names) if name]


def turns(*lists):
    return unique(chain.from_iterable(zip_longest(*lists)))[:LIMIT]


def is_subsequence(short, long):
    rest = iter(long)
    return all(name in rest for name in short)


class Naive:
    def __init__(self, histories, engine):
        self.people = [Person(text) for text in histories]
        self.engine = engine
        self.supports = Counter(
            tuple(person.done[place] for place in places)
            for person in self.people
            for length in range(2, mining.LONGEST + 1)
            for places in combinations(range(len(person.done)), length)
            if all(b - a <= mining.MAX_STRIDE for a, b in pairwise(places))
        )
        frequent = [own for own, count in self.supports.items() if count >= mining.MIN_SUPPORT]
        self.maximal = [
            own
            for own in frequent
            if not any(other != own and is_subsequence(own, other) for other in frequent)
        ]

    def best(self, person, scores, group=None):
        offered = [t for t in scores if t not in person.done and group in (None, GROUP[t])]
        return sorted(offered, key=lambda name: (-round(scores[name], 9), name))[:LIMIT]

    def following(self, *context, sequences=None):
        return Counter(
            done[place + len(context)]
            for done in (sequences or [person.done for person in self.people])
            for place in range(len(done) - len(context))
            if tuple(done[place : place + len(context)]) == context
        )

    def after(self, person, *context, group=None):
        return self.best(person, self.following(*context), group)

    def lenient(self, person, context, group):
        found = self.following(*context)
        passed = {GROUP[name] for name in context}
        for done in (other.done for other in self.people):
            if is_subsequence(context, done):
                first = done.index(context[0])
                for end in range(done.index(context[-1]) + 1, len(done)):
                    between = {GROUP[name] for name in done[first:end]}
                    adjacent = end - first == len(context)
                    if between <= passed and GROUP[done[end]] not in passed and not adjacent:
                        found[done[end]] += 1
        return self.best(person, found, group)

    def next_frequent(self, person):
        return self.after(person, person.done[-1])

    def nf_lookback(self, person):
        return unique(self.trigram(person, person.done[:-1]) + self.next_frequent(person))[:LIMIT]

    def trigram(self, person, earlier, group=None):
        return self.after(person, earlier[-1], person.done[-1], group=group) if earlier else []

    def nf_lookback_u(self, person):
        return turns(self.trigram(person, person.done[:-1]), self.next_frequent(person))

    def nf_lookback_skiptg_u(self, person):
        others = [name for name in person.done if GROUP[name] != GROUP[person.done[-1]]]
        return turns(self.trigram(person, others or person.done[:-1]), self.next_frequent(person))

    def nf_lookback_matchtg(self, person):
        group = GROUP[person.done[-1]]
        alike = [name for name in person.done[:-1] if GROUP[name] == group]
        return turns(self.trigram(person, alike, group), self.next_frequent(person))

    def nf_lookback_bimax(self, person, back=1):
        if len(person.done) < back:
            return []
        anchor = person.done[-back]
        alike = sorted(name for name in person.done[:-back] if GROUP[name] == GROUP[anchor])
        first = max(alike, key=lambda name: self.following(name)[anchor], default=None)
        return unique(self.after(person, first, anchor) + self.after(person, anchor))[:LIMIT]

    def nf_lookback_bimax_u(self, person):
        return turns(self.nf_lookback_bimax(person), self.nf_lookback_bimax(person, back=2))

    def nf_tg_transition(self, person):
        last = person.done[-1]
        edges = Counter(
            GROUP[b]
            for other in self.people
            for a, b in pairwise(other.done)
            if GROUP[a] == GROUP[last] != "" and GROUP[b]
        )
        groups = sorted(edges, key=lambda group: (-edges[group], group))[: LIMIT // 2]
        entries = [name for group in groups for name in self.after(person, last, group=group)[:1]]
        return turns(self.next_frequent(person), entries)

    def vs_feasible(self, person, strangers=False):
        offers = []
        for sequence in self.maximal:
            if person.done[-1] in sequence:
                cut = sequence.index(person.done[-1]) + 1
                chop = [name for name in sequence[:cut] if name in person.done or not strangers]
                if is_subsequence(chop, person.done):
                    residue = enumerate(sequence[cut : cut + 2])
                    offers += [(ahead, -self.supports[sequence], name) for ahead, name in residue]
        return unique(name for *_, name in sorted(offers) if name not in person.done)[:LIMIT]

    def s_feasible(self, person):
        return self.vs_feasible(person, strangers=True)

    def next_frequent_pc(self, person, base=None, lookback=1):
        usual = (base or self.next_frequent)(person)
        if person.project == person.projects[-1]:
            return usual
        contexts = [tuple(person.done[-back:]) for back in range(lookback, 0, -1)]
        by_group = [
            unique(name for own in contexts for name in self.lenient(person, own, group))[:LIMIT]
            for group in RANDOM_PROJECTS[person.project]
        ]
        return turns(turns(*by_group), usual)

    def nf_lookback_pc(self, person):
        return self.next_frequent_pc(person, self.nf_lookback, lookback=2)

    def in_group(self, name):
        alike = [[t for t in other.done if GROUP[t] == GROUP[name] != ""] for other in self.people]
        return self.following(name, sequences=alike)

    def vtrain(self, person):
        a, everyone = person.done[-1], [other.done for other in self.people]
        team = [other.projection(person.project or "none") for other in self.people]
        counts = [
            self.following(a),
            Counter(done[done.index(a) + 2] for done in everyone if a in done[:-2]),
            self.following(a, sequences=[done[::-1] for done in everyone]),
            self.in_group(a),
            Counter(b for done in everyone if a in done for b in done),
            self.following(a, sequences=team),
        ]
        scores = Counter()
        weights = self.engine.recommender.method("vtrain").parameters["weights"]
        for weight, count in zip(weights, counts, strict=True):
            scores.update({name: weight * times for name, times in count.items() if weight})
        return scores

    def mdp(self, person, factors, lookback=1):
        names = self.engine.state.vocabulary.trainings
        values = Values.of(self.engine.model.parts["mdp"], names).values
        scores = Counter()
        for state in person.done[-lookback:]:
            moves = {
                "general": self.following(state),
                "group": self.in_group(state),
                "project": Counter(
                    b
                    for other in self.people
                    for (a, b), (p, q) in zip(
                        pairwise(other.done), pairwise(other.projects), strict=True
                    )
                    if a == state and p and p == q
                ),
            }
            for factor in factors:
                for name, times in moves[factor].items():
                    value = float(values[list(FACTORS).index(factor), names.numbers[name]])
                    scores[name] += times / moves[factor].total() * value
        return scores

    def mdp_general(self, person):
        return self.mdp(person, ["general"])

    def mdp_project(self, person):
        return self.mdp(person, ["project"])

    def mdp_group(self, person):
        return self.mdp(person, ["group"])

    def mdp_ensemble(self, person):
        return self.mdp(person, FACTORS, lookback=2)


PAPERS_METHODS = [name for name in METHODS if hasattr(Naive, name.replace("-", "_"))]


@pytest.fixture(scope="module", params=[2, 3])
def naive(request, tmp_path_factory):
    """The engine's tables are in use before the later events and a regrouping arrive."""
    histories = random_histories(request.param, learners=120)
    events = random_company(histories)
    with Engine(tmp_path_factory.mktemp("state")) as engine:
        feed(engine, [*events[::2], training("a", day=1, group="Web")])
        for method in PAPERS_METHODS:
            engine.recommender.method(method).rank(engine.state.histories(), LIMIT)
        feed(engine, [*events[1::2], training("a", day=2, group="Java")]).refresh()
        yield Naive(histories, engine)


def test_all_seventeen_of_the_papers_methods_have_a_reference():
    assert len(PAPERS_METHODS) == 17


@pytest.mark.parametrize("method", PAPERS_METHODS)
def test_a_method_equals_its_naive_reference(naive, method):
    people = {f"L{number}": person for number, person in enumerate(naive.people) if person.done}
    lines = ranked(naive.engine, method, people, LIMIT)
    for person, line in zip(people.values(), lines, strict=True):
        expected = getattr(naive, method.replace("-", "_"))(person)
        if isinstance(expected, list):
            assert list(line) == expected
        else:
            # Sums in another order may split a tie the other way, so compare by score.
            assert line == pytest.approx({name: expected[name] for name in line})
            best = [expected[name] for name in naive.best(person, expected)]
            assert list(line.values()) == pytest.approx(best)
