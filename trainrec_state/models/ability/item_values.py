"""The parameters of each question and training: fitted where known, else from the catalogue."""

from functools import cache

import numpy as np

from trainrec_state.models.ability import filter as f
from trainrec_state.models.ability.growing import Growing
from trainrec_state.models.ability.items import GENERAL, QUESTION, SLOTS, STAGE, TAUGHT, Items
from trainrec_state.models.ability.tables import FittedTable
from trainrec_state.numeric.arrays import Floats, Ints, Parameters

# A training's threshold, ceiling and gain by stage: no level, basic, intermediate, advanced. A
# typical newcomer has θ = 0. Above the ceiling, a learner has outgrown the training.
STARTING_STAGES = np.array([[-1.0, 4.0, 0.5], [-1.5, 3.0, 0.5], [-0.5, 4.0, 0.5], [0.5, 5.0, 0.5]])
NO_CEILING = 50.0
# A training that names no skill and no group adds a little to general ability.
_GENERAL_GAIN = 0.02


class ItemValues:
    """The filter's step for each item and its link for each slot, less what a learner adds."""

    def __init__(self, parameters: Parameters, items: Items) -> None:
        self.items = items
        skill = cache(items.catalog.skill)  # The fit may have known it by another spelling.
        self._skills = FittedTable(parameters, "skills", skill)
        self._questions = FittedTable(
            parameters, "questions", lambda key: (key[0], items.spelled(key[1:]))
        )
        self._trainings = FittedTable(parameters, "trainings", str)
        self._links = FittedTable(parameters, "links", lambda key: (key[0], skill(key[1])))
        stages = np.array(parameters.get("stages", STARTING_STAGES), np.float64)
        # The last is the gain of a typical training, by stage.
        self._thresholds, self.ceilings, self.usual_gains = stages.T.copy()
        # For each skill: the difficulty of a typical question, and what answering one teaches.
        self._by_skill = Growing(np.float64, 2)
        self._steps = Growing(np.float64, f.STEP_WIDTH)
        self._slots = Growing(np.float64, f.LINK_WIDTH)

    @property
    def steps(self) -> Floats:
        self._follow_items()
        return self._steps.rows

    @property
    def links(self) -> Floats:
        self._follow_items()
        return self._slots.rows

    def skill_difficulties(self, skills: Ints) -> Floats:
        """The difficulty of a typical question on each."""
        difficulties: Floats = self._of_skills()[:, 0][skills]
        return difficulties

    def known_questions(self) -> Ints:
        """By their ids: those in the catalogue, and those that several learners have answered."""
        ids = {key[0] for key in self._questions.lines} | self.items.catalog.questions.keys()
        return np.array(list(map(self.items.question, sorted(ids))), np.int64)

    def _of_skills(self) -> Floats:
        if names := self.items.skills.ids[len(self._by_skill) :]:
            new = self._by_skill.extend(len(names))
            self._skills.overwrite(new, [GENERAL] * len(names))
            new[:, 1] = 0
            self._skills.overwrite(new, names)
        return self._by_skill.rows

    def _follow_items(self) -> None:
        first, items = len(self._steps), self.items
        if first == len(items.all):
            return
        new, table = items.all[first:], items.table[first:]
        owners, places, slots = items.slots(np.arange(first, len(items.all)))
        typical, practice = self._of_skills()[items.skill_of_slot[slots]].T
        is_question, stage, taught = table[:, QUESTION] != 0, table[:, STAGE], table[owners, TAUGHT]

        teaches = np.where(taught, (places > 0) & (places <= taught), places == 0)
        shared = self.usual_gains[stage[owners]] / np.maximum(taught, 1) ** 0.5
        starting = np.where(taught, shared, _GENERAL_GAIN), (places > 0) | teaches
        links = np.column_stack(starting)
        keys = ((item.id, skill) for item in new for skill in (GENERAL, *item.skills))
        self._links.overwrite(links, keys)
        lengths = np.sqrt(np.bincount(owners, links[:, 1] ** 2))
        own = self._slots.extend(len(slots))
        # A fitted gain does not outlive the catalogue's word that the skill is taught.
        own[:, f.GAIN] = np.where(is_question[owners], practice, links[:, 0] * teaches)
        own[:, f.NEED] = links[:, 1] / np.where(lengths, lengths, 1)[owners] * ~is_question[owners]

        trainings = np.column_stack((self._thresholds[stage], np.zeros(len(new))))
        self._trainings.overwrite(trainings, (item.id for item in new))
        counts = (places > 0) | (table[owners, SLOTS] == 1)
        means = np.bincount(owners, typical * counts) / np.bincount(owners, counts)
        steps = self._steps.extend(len(new))
        steps[:, f.IS_ANSWER], steps[:, f.LINKS] = is_question, table[:, SLOTS]
        steps[:, f.DIFFICULTY] = np.where(is_question, means, trainings[:, 0])
        steps[:, f.DISCRIMINATION], steps[:, f.SUPPORT] = 1, trainings[:, 1] * ~is_question
        steps[:, f.CEILING] = np.where(is_question, NO_CEILING, self.ceilings[stage])
        asked = ((item.id, item.skills) if item.is_question else None for item in new)
        self._questions.overwrite(steps[:, f.DIFFICULTY :], asked)
