"""What a change of a project's groups means for the paths that were planned before it."""

import msgspec
import numpy as np

from trainrec_state.facts.vocabulary import Names
from trainrec_state.lists import outlines as o
from trainrec_state.lists.outlines import ITEM, Outlines
from trainrec_state.numeric.arrays import Flags, Ints
from trainrec_state.numeric.memo import Memo
from trainrec_state.rules.eligibility import Eligibility
from trainrec_state.store.state import State

# Each path's message carries these, so a project with very many names only its first.
_MAX_GROUPS = 20

# For some lines, the groups that their next path must have a step in.
Groups = dict[int, tuple[str, ...]]


def leads_to_goal(steps: Ints) -> Flags:
    """Of learners who have a goal."""
    return np.asarray(o.has_phrase(steps, "goal", "peer_path").any(axis=1))


class ProjectGroups:
    """Lives as long as one revision of the catalogue."""

    def __init__(self, state: State, texts: Names) -> None:
        self.revision, self._state, self._texts = state.catalog.revision, state, texts
        self.as_texts = Memo(lambda project: o.as_text(texts, self._of(project))).of

    def served(self, steps: Ints, lines: Ints) -> Groups:
        """The last group with a step for the project's sake keeps one when only time has passed."""
        if not len(lines):
            return {}
        found, places = np.nonzero(o.has_phrase(steps[lines], "project_group"))
        groups = self._groups_of(steps[lines[found], places])
        return {line: (one,) for line, one in zip(lines[found].tolist(), groups, strict=True)}

    def gained(self, eligibility: Eligibility, sent: Outlines) -> Groups:
        """For each path that no longer holds, the groups gained that it lacks. They are none if
        it only has steps in a group that the project has lost."""
        projects, texts = eligibility.histories.current_project, sent.heads["groups"]
        found = {}
        for line in np.flatnonzero((texts != 0) & (texts != self.as_texts(projects))).tolist():
            steps = sent.entries[line]
            if eligibility.learners[line].goal and leads_to_goal(steps[None])[0]:
                continue
            was = msgspec.json.decode(o.json_of(self._texts.ids[texts[line]]))
            now = self._of(projects[line])
            (chosen,) = o.only(steps[None], mandatory=False)
            held = set(self._groups_of(chosen[chosen[:, ITEM] != 0]))
            gained = tuple(group for group in now if group not in was and group not in held)
            if gained or held.intersection(was).difference(now):
                found[line] = gained
        return found

    def _of(self, project: int) -> list[str]:
        """Those that have trainings."""
        state = self._state
        groups = state.catalog.project(state.vocabulary.projects.ids[project]).groups
        return [group for group in groups if group in state.columns.groups.numbers][:_MAX_GROUPS]

    def _groups_of(self, steps: Ints) -> list[str]:
        ids, training = self._texts.ids, self._state.catalog.training
        return [training(ids[text]).group for text in (steps[:, ITEM] >> 1).tolist()]
