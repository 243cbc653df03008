"""A project: what its team has taken, its skills, and who owes mandatory training."""

from collections import Counter, defaultdict
from datetime import datetime
from statistics import fmean

import numpy as np
from pydantic import Field

from trainrec_state.counts.definitions import TEAM_SIZE
from trainrec_state.facts.fact import learner_key
from trainrec_state.facts.learner import Learner
from trainrec_state.lists.reasons import MIN_CROWD
from trainrec_state.messages import Message
from trainrec_state.reports.obligations import Obligation, unmet_obligations
from trainrec_state.reports.skills import skills_now
from trainrec_state.reports.slices import AT_ONCE, CURRENT, Sliced
from trainrec_state.reports.sources import Sources
from trainrec_state.reports.trainings import CountedTraining, most_counted
from trainrec_state.store.state import State

MOST_NAMED = 500
_TAKEN_SHOWN = 10
_MOST_EXAMINED = 300


class Member(Message):
    learner_id: str
    role: str | None
    completions: int


class Debtor(Message):
    learner_id: str
    lapsed: bool = Field(description="They completed it, but that has run out.")


class Requirement(Message):
    training_id: str
    title: str
    retired: bool
    people: int = Field(description="Of how many of the team it is required.")
    lacking: int
    learners: list[Debtor] = Field(description=f"The first {MOST_NAMED} who lack it, by id.")


class GroupCover(Message):
    group: str
    people: int = Field(description="How many have completed a training of the group.")


class ProjectReport(Message):
    project_id: str
    people: int = Field(description="Learners with an open allocation to it.")
    compliant: int = Field(description="How many hold every mandatory training not retired.")
    members: list[Member] = Field(description=f"The first {MOST_NAMED}, by id.")
    taken: list[CountedTraining]
    groups: list[GroupCover] = Field(description="The project's own groups, least covered first.")
    mandatory: list[Requirement] = Field(description="Its own, and what rules ask of its people.")


class TeamSkill(Message):
    skill: str
    people: int = Field(description="How many of those examined have answered questions on it.")
    chance: float = Field(description="Their mean chance of a right answer to a typical question.")


class TeamSkills(Message):
    people: int
    tested: int = Field(description="How many of the team have answered any question.")
    examined: int = Field(description=f"All of those, or a fixed sample of {_MOST_EXAMINED}.")
    least_people: int = Field(description="A skill with fewer people tested is left out.")
    skills: list[TeamSkill] = Field(description="The weakest first.")


def project_report(
    sources: Sources, project_id: str, now: datetime | None = None
) -> Sliced[ProjectReport]:
    state, time, project = sources.state, sources.time(now), sources.project_number(project_id)
    team = yield from _team(sources, project_id, time)
    owed, terms = unmet_obligations(sources, team, time), sources.recommender.rules.terms
    record = state.catalog.project(state.vocabulary.projects.ids[project])
    names, courses, in_force = (
        state.columns.groups.ids,
        state.vocabulary.trainings.ids,
        terms.in_force(time),
    )
    asked = Counter(dict.fromkeys(record.mandatory, 0))
    lacking = defaultdict(list)
    taken: Counter[int] = Counter()
    covered: Counter[str] = Counter()
    compliant, members, mandatory = 0, [], []
    for learner, unmet in zip(team, owed, strict=True):
        trainings = learner.trainings()
        taken.update(trainings)
        covered.update({names[group] for group in state.columns.group[trainings].tolist()})
        rules = in_force & terms.audiences.of(learner)
        required = [courses[one.course] for one in terms.required(rules, (project,))]
        asked.update(required)
        owing = [
            (course, one)
            for one in unmet
            if one.status != "due_soon"
            and (course := state.catalog.course_of(one.training_id)) in required
        ]
        compliant += not owing
        for course, obligation in owing:
            lacking[course].append(obligation)
        role = state.vocabulary.roles.ids[learner.role] or None
        members.append(Member(learner_id=learner.id, role=role, completions=len(trainings)))
        yield None
    for course, count in asked.items():
        mandatory.append(_requirement(state, course, count, lacking[course]))
        yield None
    groups = sorted((covered[group], group) for group in set(record.groups))
    people = np.array(list(taken.values()))
    return ProjectReport(
        project_id=project_id,
        people=len(team),
        compliant=compliant,
        members=members[:MOST_NAMED],
        taken=most_counted(state, np.array(list(taken), int), people, _TAKEN_SHOWN),
        groups=[GroupCover(group=group, people=count) for count, group in groups],
        mandatory=mandatory,
    )


def team_skills(
    sources: Sources, project_id: str, now: datetime | None = None
) -> Sliced[TeamSkills]:
    time = sources.time(now)
    team = yield from _team(sources, project_id, time)
    tested, chances = [], defaultdict(list)
    for member in team:
        if member.answers:
            tested.append((learner_key(member.id), member.id))
        yield None
    examined = sorted(tested)[:_MOST_EXAMINED]
    for _, learner_id in examined:
        # Read again: the learner may have changed or been erased while others had their turn.
        if learner := sources.state.learner(learner_id):
            for skill in skills_now(sources.recommender.planner, learner, time).skills:
                if skill.answers:
                    chances[skill.skill].append(skill.chance)
        yield None
    skills = [
        TeamSkill(skill=name, people=len(own), chance=fmean(own))
        for name, own in chances.items()
        if len(own) >= MIN_CROWD
    ]
    return TeamSkills(
        people=len(team),
        tested=len(tested),
        examined=len(examined),
        least_people=MIN_CROWD,
        skills=sorted(skills, key=lambda one: (one.chance, one.skill)),
    )


def _team(sources: Sources, project_id: str, now: int) -> Sliced[list[Learner]]:
    """The roster says whom to read, and the store whether they are still there."""
    state, roster, project = sources.state, sources.roster, sources.project_number(project_id)
    for patience in (AT_ONCE, CURRENT):
        yield from roster.update(state, patience)
        members, counted = [], 0
        for learner_id in sorted(roster.members(project)):
            if stored := state.learner(learner_id):
                counted += project in stored.projects
                if project in (learner := state.as_of(stored, now)).projects:
                    members.append(learner)
            yield None
        # The count is never behind, so it tells whether the roster lacks a newcomer.
        if counted >= state.counts[TEAM_SIZE].get(np.array([project]))[0, 0]:
            break
    return members


def _requirement(
    state: State, training_id: str, people: int, lacking: list[Obligation]
) -> Requirement:
    return Requirement(
        training_id=state.catalog.some_training(training_id),
        title=state.catalog.title(training_id),
        retired=state.catalog.training(training_id).retired,
        people=people,
        lacking=len(lacking),
        learners=[
            Debtor(learner_id=one.learner_id, lapsed=one.status == "expired")
            for one in lacking[:MOST_NAMED]
        ],
    )
