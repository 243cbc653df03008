"""The compiled loops that turn rows' leaders into shortlists and features. They follow layout.py.

`context` has a line of keys for each learner. A probe is one row of a table, and `spans` says
where its leaders are. `traits` has a line for each training.
"""

import numpy as np
from numpy.typing import NDArray

from trainrec_state.methods.ranker.leaders import BEGIN, LOW, TAIL, TOTAL, Numbers, keep_best
from trainrec_state.numeric.arrays import Flags, Floats, Ints
from trainrec_state.numeric.compiled import inner

Places = NDArray[np.uint8]

# No more than 32, since a sort key holds a place in five bits.
CANDIDATES = 32
# The fields of a probe. VOTERS is the field of its span at which the leaders that get votes end.
KEY, FIRST_TERM, END_TERM, VOTERS, UNIT = range(5)
# The fields of a term. It reads a COLUMN of the counters or of the traits, and adds to a LINE of
# the features. CITES is 1 + the kind of evidence whose source its key may be, or 0.
COLUMN, LINE, HOW, CITES, OWN_KEY = range(5)
# The column of a leader's score, which comes before its counters.
SCORE = -1
# A count stands as it is, or is divided by what the learner has left of its row's total, or by
# the takers of the row's training. A sum of such shares' roots is high where many rows agree.
AS_IS, OF_OPEN, OF_TAKERS, ROOT_OF_TAKERS = range(4)
# A trait stands as it is too, or tells whether it names a completed training, or IS the key, or is
# BELOW it; or it is set against the same trait of the key, which is then a training.
COMPLETED, IS, BELOW, SAME, AHEAD, BEHIND, APART = range(4, 11)
# A row with few counts is trusted less: its shares are taken of this much more than its total.
DOUBT = 4
# A feature that is a share is scaled so that its logarithm bends at 1 in this many.
SHARE = 300
_VOTE_STEPS = float(1 << 26)
_ZERO, _ONE, _NEAREST, _LEAST_BLEND = np.array([0, 1, 8, 0.01], np.float32)
_CLAIM_STEPS, _MOST_STEPS = np.array([1024, 1 << 22], np.float32)


@inner
def nominate(
    spans: Ints,
    items: Numbers,
    counts: Ints,
    probes: Ints,
    weights: Floats,
    cases: Ints,
    listed: Ints,
    listed_votes: Floats,
    starts: Ints,
    ends: Ints,
    trainings: Ints,
    available: Flags,
    id_rank: Ints,
    votes: Floats,
    keys: Ints,
    best: Ints,
    open_totals: Floats,
) -> None:
    """Fill in the keys of each learner's candidates, and what is left of each probe's total.

    A probe shares out its weight for the learner's case among the leaders of its row, over what
    they have not completed. `votes` is all zeros before and after.
    """
    for learner in range(len(starts)):
        for step in range(starts[learner], ends[learner]):
            votes[trainings[step]] = -np.inf
        count = 0
        for probe in range(len(probes)):
            begin, end = spans[learner, probe, BEGIN], spans[learner, probe, probes[probe, VOTERS]]
            weight, total = weights[probe, cases[learner]], int(spans[learner, probe, TOTAL])
            if weight == 0 or begin == end:
                continue
            for place in range(begin, end):
                at = np.uint64(place)
                total -= int(counts[at, 0]) * int(votes[items[at]] < 0)
            open_totals[learner, probe] = total / probes[probe, UNIT]
            share = weight / (total + DOUBT * probes[probe, UNIT])
            for place in range(begin, end):
                at = np.uint64(place)
                item = items[at]
                held = votes[item]
                keys[np.uint64(count)] = item
                count += int(held == 0)
                votes[item] = held + share * counts[at, 0]
        for place in range(listed.shape[1]):
            item = np.uint32(listed[learner, place])
            keys[count] = item
            count += int(votes[item] == 0)
            votes[item] += listed_votes[place]
        found = 0
        for place in range(count):
            at = np.uint64(keys[place])
            keys[np.uint64(found)] = (int(votes[at] * _VOTE_STEPS) << 32) + LOW - int(id_rank[at])
            found += int(available[at])
            votes[at] = 0
        if found > best.shape[1]:
            keep_best(keys, found, best.shape[1])
        for place in range(min(found, best.shape[1])):
            best[learner, place] = keys[place]
        for step in range(starts[learner], ends[learner]):
            votes[trainings[step]] = 0


@inner
def add_counts(
    spans: Ints,
    items: Numbers,
    counts: Ints,
    probes: Ints,
    terms: Ints,
    weights: Floats,
    context: Ints,
    open_totals: Floats,
    takers: Floats,
    candidates: Ints,
    place_of: Places,
    leader_at: Numbers,
    found: Floats,
    out: Floats,
    cited: Ints,
) -> None:
    """Add the leaders' counts to `out[learner, feature, candidate]`.

    `cited[learner, kind, candidate]` has the largest term that cites a source, and in its lowest
    byte the column of that source. `place_of` is all zeros before and after.
    """
    size = candidates.shape[1]
    for learner in range(len(candidates)):
        for place in range(size):
            place_of[candidates[learner, place]] = place + 1
        for probe in range(len(probes)):
            begin, end = spans[learner, probe, BEGIN], spans[learner, probe, TAIL]
            if begin == end or probes[probe, FIRST_TERM] == probes[probe, END_TERM]:
                continue
            # Leader 0 counts nothing, and all who are no candidate fall on the spare place 0.
            for place in range(size):
                leader_at[place + 1] = 0
            for leader in range(begin, end):
                leader_at[place_of[items[np.uint64(leader)]]] = leader
            key = probes[probe, KEY]
            for term in range(probes[probe, FIRST_TERM], probes[probe, END_TERM]):
                weight, how = weights[term], terms[term, HOW]
                if how == OF_OPEN:
                    weight /= open_totals[learner, probe] + np.float32(DOUBT)
                elif how != AS_IS:
                    weight /= takers[context[learner, key]] + np.float32(DOUBT)
                column, sums = np.uint64(1 + terms[term, COLUMN]), out[learner, terms[term, LINE]]
                for place in range(size):
                    found[place] = counts[leader_at[place + 1], column]
                if how == ROOT_OF_TAKERS:
                    for place in range(size):
                        sums[place] += np.float32(np.sqrt(weight * found[place]))
                else:
                    for place in range(size):
                        sums[place] += weight * found[place]
                if terms[term, CITES]:
                    claims = cited[learner, terms[term, CITES] - 1]
                    for place in range(size):
                        claim = np.int32(min(weight * found[place] * _CLAIM_STEPS, _MOST_STEPS))
                        claims[place] = max(claims[place], (claim << 8) + key if claim else 0)
        for place in range(size):
            place_of[candidates[learner, place]] = 0


@inner
def add_traits(
    traits: Floats,
    terms: Ints,
    weights: Floats,
    context: Ints,
    starts: Ints,
    ends: Ints,
    trainings: Ints,
    candidates: Ints,
    done: Places,
    own: Floats,
    out: Floats,
    cited: Ints,
) -> None:
    """As `add_counts`, for the terms that read a trait. `done` is all zeros before and after."""
    size = candidates.shape[1]
    for learner in range(len(candidates)):
        for step in range(starts[learner], ends[learner]):
            done[trainings[step]] = 1
        for place in range(size):
            training = np.uint32(candidates[learner, place])
            for trait in range(traits.shape[1]):
                own[trait, place] = traits[training, trait]
        for term in range(len(terms)):
            key, how = context[learner, terms[term, OWN_KEY]], terms[term, HOW]
            if terms[term, OWN_KEY] and not key:
                continue
            values, sums = own[terms[term, COLUMN]], out[learner, terms[term, LINE]]
            other = traits[key, terms[term, COLUMN]] if how >= SAME else np.float32(key)
            weight = weights[term]
            if how == AS_IS:
                for place in range(size):
                    sums[place] += weight * values[place]
            elif how == COMPLETED:
                for place in range(size):
                    sums[place] += weight * np.float32(done[np.uint32(values[place])])
            elif how == BELOW:
                for place in range(size):
                    sums[place] += weight if values[place] < other else _ZERO
            elif how == APART:
                for place in range(size):
                    sums[place] += weight * abs(values[place] - other)
            elif how >= AHEAD:
                side = _ONE if how == AHEAD else -_ONE
                for place in range(size):
                    gap = side * (values[place] - other)
                    sums[place] += weight * _NEAREST / max(gap, _ONE) if gap > 0 else _ZERO
            elif other:
                for place in range(size):
                    sums[place] += weight if values[place] == other else _ZERO
                if terms[term, CITES]:
                    claims = cited[learner, terms[term, CITES] - 1]
                    claim = (int(weight * _CLAIM_STEPS) << 8) + terms[term, OWN_KEY]
                    for place in range(size):
                        claims[place] = max(claims[place], claim * (values[place] == other))
        for step in range(starts[learner], ends[learner]):
            done[trainings[step]] = 0


@inner
def finish(
    blends: Floats,
    doubts: Floats,
    kinds: Ints,
    cases: Ints,
    parts: Floats,
    each: Floats,
    cited: Ints,
    evidence: Ints,
) -> None:
    """Put the blend in line 0 of the features.

    `evidence[learner, candidate]` gets the kind that adds most to the blend. The first kinds, which
    have a line in `cited`, count only with a source. The last line of `parts` is for no kind.
    """
    size = each.shape[2]
    for learner in range(len(each)):
        for kind in range(len(parts)):
            for place in range(size):
                parts[kind, place] = 0
        for line in range(1, len(doubts)):
            values, weight = each[learner, line], blends[cases[learner], line]
            if doubts[line]:
                total = doubts[line]
                for place in range(size):
                    total += values[place]
                scale = np.float32(SHARE) / total
                for place in range(size):
                    values[place] *= scale
            if weight:
                sums = parts[kinds[line]]
                for place in range(size):
                    sums[place] += weight * values[place]
        blend, most, chosen = each[learner, 0], parts[len(parts) - 1], evidence[learner]
        for place in range(size):
            blend[place], most[place] = most[place] + _LEAST_BLEND, 0
        for kind in range(len(parts) - 1):
            sums = parts[kind]
            for place in range(size):
                blend[place] += sums[place]
            if kind < cited.shape[1]:
                claims = cited[learner, kind]
                for place in range(size):
                    sums[place] = sums[place] if claims[place] else _ZERO
            for place in range(size):
                chosen[place] = kind if sums[place] > most[place] else chosen[place]
                most[place] = max(most[place], sums[place])
