"""A project: what its team has taken, what it lacks, and who owes mandatory training."""

from collections import Counter

import numpy as np
from aiohttp import web
from pydantic import Field

from streams.web.api.trainings import CountedTraining, most_counted
from streams.web.pacing import AT_ONCE, CURRENT, paced
from streams.web.replies import Refusal, Reply, reply
from streams.web.views import Views
from trainrec_state.counts.definitions import TEAM_SIZE
from trainrec_state.rules.eligibility import LearnerEligibility
from trainrec_state.store.state import State

MOST_NAMED = 500
_TAKEN_SHOWN = 10


class Member(Reply):
    learner_id: str
    role: str | None
    completions: int


class Debtor(Reply):
    learner_id: str
    lapsed: bool = Field(description="They completed it, but that has run out.")


class Requirement(Reply):
    training_id: str
    title: str
    retired: bool
    lacking: int
    learners: list[Debtor] = Field(description=f"The first {MOST_NAMED} who lack it, by id.")


class GroupCover(Reply):
    group: str
    people: int = Field(description="How many have completed a training of the group.")


class ProjectReport(Reply):
    project_id: str
    people: int = Field(description="Active learners whose current project this is.")
    compliant: int = Field(description="How many hold every mandatory training not retired.")
    members: list[Member] = Field(description=f"The first {MOST_NAMED}, by id.")
    taken: list[CountedTraining]
    groups: list[GroupCover] = Field(description="The project's own groups, least covered first.")
    mandatory: list[Requirement]


async def get_project(views: Views, request: web.Request) -> web.Response:
    """What a project's team has taken, and who lacks mandatory training."""
    state, project_id = views.state, request.match_info["project_id"]
    team = await team_of(views, project_id)
    record, names = state.catalog.project(project_id), state.columns.groups.ids
    numbers = state.vocabulary.trainings.numbers
    lacking: dict[str, list[LearnerEligibility]] = {
        training_id: [] for training_id in record.mandatory
    }
    taken: Counter[int] = Counter()
    covered: Counter[str] = Counter()
    compliant = 0
    async for eligible in paced(team):
        trainings = eligible.learner.trainings()
        taken.update(trainings)
        covered.update({names[group] for group in state.columns.group[trainings].tolist()})
        done = eligible.done()
        owed = [one for one in lacking if numbers[one] not in done]
        compliant += all(state.catalog.training(one).retired for one in owed)
        for training_id in owed:
            lacking[training_id].append(eligible)
    groups = sorted((covered[group], group) for group in set(record.groups))
    report = ProjectReport(
        project_id=project_id,
        people=len(team),
        compliant=compliant,
        members=[
            Member(
                learner_id=eligible.learner.id,
                role=state.vocabulary.roles.ids[eligible.learner.role] or None,
                completions=len(eligible.learner.trainings()),
            )
            for eligible in team[:MOST_NAMED]
        ],
        taken=most_counted(
            state, np.array(list(taken), int), np.array(list(taken.values())), _TAKEN_SHOWN
        ),
        groups=[GroupCover(group=group, people=people) for people, group in groups],
        mandatory=[_requirement(state, *one) async for one in paced(lacking.items())],
    )
    return reply(report)


async def team_of(views: Views, project_id: str) -> list[LearnerEligibility]:
    """The roster says whom to read, and the store whether they are still there."""
    project = views.state.vocabulary.projects.numbers.get(project_id)
    if not project:
        raise Refusal(404, f"there is no project {project_id!r}")
    for patience in (AT_ONCE, CURRENT):
        await views.roster.update(patience)
        members = []
        async for learner_id in paced(sorted(views.roster.members(project))):
            learner = views.state.learner(learner_id)
            if learner and learner.project == project:
                members.append(learner)
        # The count is never behind, so it tells whether the roster lacks a newcomer.
        if len(members) >= views.state.counts[TEAM_SIZE].get(np.array([project]))[0, 0]:
            break
    team = views.engine.recommender.eligibility([one for one in members if one.active], views.now())
    return [team[line] for line in range(len(team))]


def _requirement(state: State, training_id: str, lacking: list[LearnerEligibility]) -> Requirement:
    number = state.vocabulary.trainings.numbers[training_id]
    return Requirement(
        training_id=training_id,
        title=state.catalog.title(training_id),
        retired=state.catalog.training(training_id).retired,
        lacking=len(lacking),
        learners=[
            Debtor(learner_id=eligible.learner.id, lapsed=number in eligible.lapsed())
            for eligible in lacking[:MOST_NAMED]
        ],
    )
