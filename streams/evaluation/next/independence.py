"""Does a change of project change what people study? (paper, §6)"""

from itertools import pairwise

import numpy as np
from scipy.stats import chi2_contingency
from scipy.stats.contingency import odds_ratio

from streams.evaluation.next.log import Log
from streams.evaluation.next.results import Estimate, Independence
from trainrec_state.facts.learner import STEP, Learner
from trainrec_state.facts.vocabulary import Vocabulary


def project_change_against_group_change(log: Log) -> Independence:
    """Pearson's χ² test over the consecutive trainings that both have a group."""
    vocabulary = Vocabulary()
    ids = vocabulary.trainings.ids
    table = [[0, 0], [0, 0]]
    for learner_id, facts in log.learners.items():
        learner = Learner(learner_id)
        learner.advance(facts, vocabulary)
        steps = [
            (log.catalog.training(ids[training]).group, project)
            for training, project in np.frombuffer(learner.steps, STEP)[
                ["training", "project"]
            ].tolist()
        ]
        for (group, project), (next_group, next_project) in pairwise(steps):
            if group and next_group:
                table[next_project not in (0, project)][next_group != group] += 1
    counts = np.array(table)
    if not (counts.sum(axis=0).all() and counts.sum(axis=1).all()):
        return Independence(table)
    test = chi2_contingency(counts, correction=False)
    odds = None
    if counts.all():
        ratio = odds_ratio(counts, kind="sample")
        odds = Estimate(float(ratio.statistic), *map(float, ratio.confidence_interval()))
    return Independence(table, float(test.statistic), float(test.pvalue), odds)
