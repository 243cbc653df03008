"""The parameters of each question and training: fitted where known, else from the catalogue."""

import numpy as np

from trainrec_state.models.ability import filter as f
from trainrec_state.models.ability.items import QUESTION, SLOTS, STAGE, TAUGHT, Items, link_number
from trainrec_state.models.ability.tables import FittedTable
from trainrec_state.numeric.arrays import Floats, Ints, Parameters
from trainrec_state.numeric.growing import Growing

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
        self._skills = FittedTable(parameters, "skills", items.skill)
        self._questions = FittedTable(parameters, "questions", items.fitted_question)
        self._trainings = FittedTable(parameters, "trainings", items.fitted_training)
        self._links = FittedTable(parameters, "links", items.fitted_link)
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
        items = self.items
        fitted = (items.all[one].id for one in self._questions.numbers.tolist())
        ids = sorted(dict.fromkeys((*fitted, *items.catalog.questions)))
        listed = items.listed_questions
        return np.array([listed.get(one) or items.question(one) for one in ids], np.int64)

    def _of_skills(self) -> Floats:
        if len(self._by_skill) < len(self.items.skills):
            skills = np.arange(len(self._by_skill), len(self.items.skills))
            new = self._by_skill.extend(len(skills))
            self._skills.overwrite(new, 0 * skills)  # By default it is as hard as any question.
            new[:, 1] = 0
            self._skills.overwrite(new, skills)
        return self._by_skill.rows

    def _follow_items(self) -> None:
        first, items = len(self._steps), self.items
        if first == len(items.all):
            return
        new, table = np.arange(first, len(items.all)), items.table[first:]
        owners, places, slots = items.slots(new)
        skills = items.skill_of_slot[slots]
        typical, practice = self._of_skills()[skills].T
        is_question, stage, taught = table[:, QUESTION] != 0, table[:, STAGE], table[owners, TAUGHT]

        teaches = np.where(taught, (places > 0) & (places <= taught), places == 0)
        shared = self.usual_gains[stage[owners]] / np.maximum(taught, 1) ** 0.5
        starting = np.where(taught, shared, _GENERAL_GAIN), (places > 0) | teaches
        links = np.column_stack(starting)
        self._links.overwrite(links, link_number(new[owners], skills))
        lengths = np.sqrt(np.bincount(owners, links[:, 1] ** 2))
        own = self._slots.extend(len(slots))
        # A fitted gain does not outlive the catalogue's word that the skill is taught.
        own[:, f.GAIN] = np.where(is_question[owners], practice, links[:, 0] * teaches)
        own[:, f.NEED] = links[:, 1] / np.where(lengths, lengths, 1)[owners] * ~is_question[owners]

        trainings = np.column_stack((self._thresholds[stage], np.zeros(len(new))))
        self._trainings.overwrite(trainings, new)
        counts = (places > 0) | (table[owners, SLOTS] == 1)
        means = np.bincount(owners, typical * counts) / np.bincount(owners, counts)
        steps = self._steps.extend(len(new))
        steps[:, f.IS_ANSWER], steps[:, f.LINKS] = is_question, table[:, SLOTS]
        steps[:, f.DIFFICULTY] = np.where(is_question, means, trainings[:, 0])
        steps[:, f.DISCRIMINATION], steps[:, f.SUPPORT] = 1, trainings[:, 1] * ~is_question
        steps[:, f.CEILING] = np.where(is_question, NO_CEILING, self.ceilings[stage])
        self._questions.overwrite(steps[:, f.DIFFICULTY :], new)
