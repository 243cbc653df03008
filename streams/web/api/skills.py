"""What the ability model says of a learner, and of a team."""

from collections import defaultdict
from statistics import fmean

from aiohttp import web
from pydantic import Field

from streams.web.api.projects import team_of
from streams.web.pacing import paced
from streams.web.replies import Reply, reply
from streams.web.views import Views
from trainrec_state.facts.fact import learner_key, to_datetime
from trainrec_state.lists.reasons import MIN_CROWD
from trainrec_state.reports.skills import SkillHistory, skills_now

_MOST_EXAMINED = 300


class SkillsOverTime(Reply):
    skills: list[SkillHistory]


class TeamSkill(Reply):
    skill: str
    people: int = Field(description="How many of those examined have answered questions on it.")
    chance: float = Field(description="Their mean chance of a right answer to a typical question.")


class TeamSkills(Reply):
    people: int
    tested: int = Field(description="How many of the team have answered any question.")
    examined: int = Field(description=f"All of those, or a fixed sample of {_MOST_EXAMINED}.")
    least_people: int = Field(description="A skill with fewer people tested is left out.")
    skills: list[TeamSkill] = Field(description="The weakest first.")


async def get_skills(views: Views, request: web.Request) -> web.Response:
    """A learner's skills now, with their uncertainty and the gap to the goal."""
    return reply(views.engine.skills(views.learner_id(request), to_datetime(views.now())))


async def get_skill_history(views: Views, request: web.Request) -> web.Response:
    """A learner's skills over time."""
    return reply(SkillsOverTime(skills=views.engine.skill_history(views.learner_id(request))))


async def get_team_skills(views: Views, request: web.Request) -> web.Response:
    """A project's skills, among those of its people who have been tested on each."""
    team = await team_of(views, request.match_info["project_id"])
    tested = [
        (learner_key(one.learner.id), one.learner.id)
        async for one in paced(team)
        if one.learner.answers
    ]
    examined = sorted(tested)[:_MOST_EXAMINED]
    chances = defaultdict(list)
    async for _, learner_id in paced(examined):
        # Read again: the learner may have changed or been erased while others had their turn.
        if learner := views.state.learner(learner_id):
            for skill in skills_now(views.engine.recommender.planner, learner, views.now()).skills:
                if skill.answers:
                    chances[skill.skill].append(skill.chance)
    skills = [
        TeamSkill(skill=name, people=len(own), chance=fmean(own))
        for name, own in chances.items()
        if len(own) >= MIN_CROWD
    ]
    found = TeamSkills(
        people=len(team),
        tested=len(tested),
        examined=len(examined),
        least_people=MIN_CROWD,
        skills=sorted(skills, key=lambda one: (one.chance, one.skill)),
    )
    return reply(found)
