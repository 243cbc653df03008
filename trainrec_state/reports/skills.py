"""A learner's skills, for people to read.

A level is in logits, where 0 is an even chance on a typical question of the skill.
"""

from math import tanh
from typing import Literal

import numpy as np
from pydantic import AwareDatetime, Field

from trainrec_state.facts.fact import to_datetime
from trainrec_state.facts.learner import Learner
from trainrec_state.messages import Message
from trainrec_state.models.assessed import has_adaptive_path
from trainrec_state.paths.planner import PathPlanner

MAX_POINTS = 200


class Skill(Message):
    skill: str
    mean: float = Field(description="In logits; 0 is an even chance on a typical question.")
    deviation: float = Field(description="The standard deviation of the estimate.")
    chance: float = Field(description="The mean as the chance of a right answer.")
    answers: int
    target: float | None = Field(description="The mean to reach, if the skill is aimed at.")
    gap: float | None = Field(description="The target less the mean; 0 once it is reached.")
    is_taught: bool = Field(description="Whether any training in the catalogue teaches it.")


class Skills(Message):
    """The widest gap comes first. With no answers and no goal, a learner has no skills to show."""

    learner_id: str
    targets_from: Literal["goal", "project"] | None
    skills: list[Skill]
    note: str | None = Field(description="Why the path does not lead to the goal, if it does not.")


class SkillPoint(Message):
    at: AwareDatetime
    mean: float
    deviation: float


class SkillHistory(Message):
    """The skill after each answer or training, thinned evenly where there are very many."""

    skill: str
    points: list[SkillPoint]


def as_chance(level: float) -> float:
    return 0.5 + 0.5 * tanh(level / 2)


def skills_now(planner: PathPlanner, learner: Learner, now: int) -> Skills:
    if not has_adaptive_path(learner):
        return Skills(learner_id=learner.id, targets_from=None, skills=[], note=None)
    from trainrec_state.models.ability.filter import ANSWERS
    from trainrec_state.paths.ability.targets import CLOSED_GAP

    adaptive = planner.drafter.adaptive
    model, abilities = adaptive.model, adaptive.model.abilities([learner])
    aims = adaptive.goals.of_goals([learner.goal], abilities, np.zeros(1, np.int64))
    if not (goal := len(aims.skill) > 0):
        aims = adaptive.goals.of_projects(np.array([learner.project]))
    levels = (aims.theta - model.values.skill_difficulties(aims.skill)).tolist()
    targets = {
        model.items.skills.ids[one]: level for one, level in zip(aims.skill, levels, strict=True)
    }
    names, skills = list(targets.keys() | abilities.studied_skills(0)), []
    estimates = model.estimates(abilities, 0, names, now)
    answers = abilities.state[abilities.rows(0, model.items.skills.find(names)), ANSWERS]
    for (name, _, mean, deviation), count in zip(estimates, answers, strict=True):
        target = targets.get(name)
        gap = None if target is None else target - mean if target - mean > CLOSED_GAP else 0.0
        skill = Skill(
            skill=name,
            mean=mean,
            deviation=deviation,
            chance=as_chance(mean),
            answers=int(count),
            target=target,
            gap=gap,
            is_taught=adaptive.teaching.is_taught(name),
        )
        skills.append(skill)
    skills.sort(key=lambda skill: (skill.gap is None, -(skill.gap or 0), -skill.mean, skill.skill))
    return Skills(
        learner_id=learner.id,
        targets_from="goal" if goal else "project" if targets else None,
        skills=skills,
        note=_note(learner, skills if goal else []),
    )


def skills_over_time(planner: PathPlanner, learner: Learner) -> list[SkillHistory]:
    if not has_adaptive_path(learner):
        return []
    histories, by_skill = [], planner.drafter.adaptive.model.timeline(learner, MAX_POINTS)
    for skill, kept in sorted(by_skill.items()):
        points = [
            SkillPoint(at=to_datetime(e.at), mean=e.mean, deviation=e.deviation) for e in kept
        ]
        histories.append(SkillHistory(skill=skill, points=points))
    return histories


def _note(learner: Learner, skills: list[Skill]) -> str | None:
    if learner.goal is None:
        return None
    if not skills:
        return f"The role {learner.goal.object_id} has no profile yet: too few people hold it."
    if not any(skill.gap for skill in skills):
        return "The goal is reached."
    untaught = [skill.skill for skill in skills if skill.gap and not skill.is_taught]
    if not untaught:
        return None
    more = f" and {len(untaught) - 5} more" if len(untaught) > 5 else ""
    return f"No training in the catalogue teaches {', '.join(untaught[:5])}{more}."
