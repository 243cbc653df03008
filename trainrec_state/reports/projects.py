"""A project: what its team has taken, its skills, and who owes mandatory training."""

from collections import Counter, defaultdict
from datetime import datetime
from statistics import fmean

import numpy as np
from pydantic import Field

from trainrec_state.counts.definitions import MIN_CROWD
from trainrec_state.facts.fact import to_datetime
from trainrec_state.messages import Message
from trainrec_state.reports.people import Named
from trainrec_state.reports.roster import Person
from trainrec_state.reports.skills import skills_now
from trainrec_state.reports.slices import Sliced
from trainrec_state.reports.sources import Sources
from trainrec_state.reports.trainings import CountedTraining, most_counted
from trainrec_state.rules.problems import is_unknown
from trainrec_state.store.state import State

_MOST_EXAMINED = 300


class Member(Named):
    role: str | None
    completions: int


class Debtor(Named):
    lapsed: bool = Field(description="They completed it, but that has run out.")
    due_at: datetime | None


class Requirement(Message):
    training_id: str
    title: str
    retired: bool
    unknown: bool = Field(description="Not in the catalogue and taken by nobody: likely mistyped.")
    people: int = Field(description="Of how many of the team it is required.")
    lacking: int
    learners: list[Debtor] = Field(description="All who lack it, by name.")


class GroupCover(Message):
    group: str
    people: int = Field(description="How many have completed a training of the group.")


class ProjectReport(Message):
    project_id: str
    people: int = Field(description="Learners with an open allocation to it.")
    compliant: int = Field(description="How many hold every mandatory training not retired.")
    members: list[Member] = Field(description="All of them, by name.")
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
    team = yield from _team(sources, project, time)
    terms, vocabulary = sources.recommender.rules.terms, state.vocabulary
    record, in_force = state.catalog.project(vocabulary.projects.ids[project]), terms.in_force(time)
    asked = Counter(dict.fromkeys(vocabulary.trainings.find(record.mandatory).tolist(), 0))
    lacking = defaultdict(list)
    taken: Counter[int] = Counter()
    covered: Counter[str] = Counter()
    compliant, members, names = 0, [], state.columns.groups.ids
    for person in team:
        taken.update(courses := person.courses.tolist())
        covered.update({names[group] for group in state.columns.group[courses].tolist()})
        rules = in_force & terms.audiences.of(person)
        asked.update(required := [one.course for one in terms.required(rules, (project,))])
        owing = [one for one in person.owed if one.status != "due_soon" and one.course in required]
        compliant += not owing
        who = {"learner_id": person.id, "name": person.name, "email": person.email}
        for one in owing:
            lacking[one.course].append(
                Debtor(**who, lapsed=one.status == "expired", due_at=one.due)
            )
        role = vocabulary.roles.ids[person.role] or None
        members.append(Member(**who, role=role, completions=len(courses)))
        yield None
    groups = sorted((covered[group], group) for group in set(record.groups))
    return ProjectReport(
        project_id=vocabulary.projects.ids[project],
        people=len(team),
        compliant=compliant,
        members=members,
        taken=most_counted(state, np.array(list(taken), int), np.array(list(taken.values()))),
        groups=[GroupCover(group=group, people=count) for count, group in groups],
        mandatory=[_requirement(state, *one, lacking[one[0]]) for one in asked.items()],
    )


def team_skills(
    sources: Sources, project_id: str, now: datetime | None = None
) -> Sliced[TeamSkills]:
    time = sources.time(now)
    team = yield from _team(sources, sources.project_number(project_id), time)
    tested, chances = [(one.key, one.id) for one in team if one.is_tested], defaultdict(list)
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


def _team(sources: Sources, project: int, now: int) -> Sliced[list[Person]]:
    roster = yield from sources.updated_roster(to_datetime(now))
    name = sources.state.vocabulary.projects.ids[project]
    # An audience ignores letter case, and a project's id does not.
    alike = yield from roster.select(audience={"project": [name]})
    return [one for one in alike if project in one.projects]


def _requirement(state: State, course: int, people: int, lacking: list[Debtor]) -> Requirement:
    catalog, key = state.catalog, state.vocabulary.trainings.ids[course]
    return Requirement(
        training_id=catalog.some_training(key),
        title=catalog.title(key),
        retired=catalog.training(key).retired,
        unknown=is_unknown(state, key),
        people=people,
        lacking=len(lacking),
        learners=lacking,
    )
