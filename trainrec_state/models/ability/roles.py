"""A role's profile: the skills most common among its holders, at the holders' mean θ."""

from collections import Counter, defaultdict
from statistics import fmean

from trainrec_state.models.ability.sample import Sample
from trainrec_state.models.ability.tables import to_table
from trainrec_state.numeric.arrays import Floats, Parameters

# A profile of fewer people would show their results.
MIN_HOLDERS = 3
MAX_SKILLS = 10
# Of the holders who have the role's most common skill.
_MIN_SHARE = 0.2
# A skill that other roles have nearly as often and as well, such as compliance, counts for less.
_NEARLY_AS_OFTEN, _NEARLY_AS_WELL, _COMMON_WEIGHT = 0.8, 0.2, 0.3


def fit_roles(sample: Sample, dynamics: Floats) -> Parameters:
    if not sample.holders:
        return {}
    means = sample.means(dynamics).tolist()
    holders = Counter(role for role, _, _ in sample.holders)
    thetas: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    everyone: dict[str, list[float]] = defaultdict(list)
    for role, first, skills in sample.holders:
        for row, skill in enumerate(skills, first + 1):
            thetas[role][skill].append(means[first] + means[row])
            everyone[skill].append(thetas[role][skill][-1])
    totals = {skill: sum(values) for skill, values in everyone.items()}
    profiles = {}
    for role, by_skill in thetas.items():
        ranked = sorted(by_skill.items(), key=lambda entry: (-len(entry[1]), entry[0]))
        for skill, values in ranked[:MAX_SKILLS]:
            if len(values) >= max(MIN_HOLDERS, _MIN_SHARE * len(ranked[0][1])):
                theta, share = fmean(values), len(values) / holders[role]
                others = len(everyone[skill]) - len(values)
                is_common = (
                    others > _NEARLY_AS_OFTEN * share * (len(sample.holders) - holders[role])
                    and (totals[skill] - sum(values)) / others > theta - _NEARLY_AS_WELL
                )
                profiles[role, skill] = (theta, share * (_COMMON_WEIGHT if is_common else 1))
    return to_table("roles", profiles)
