"""Leads one simulated learner by a planner or a baseline. A guide sees only the learner's facts."""

from collections.abc import Callable, Collection, Iterator, Sequence

from streams.evaluation.paths.baselines import Ranker
from trainrec_state.facts.catalog import Catalog
from trainrec_state.facts.fact import Fact, Kind
from trainrec_state.models.ability.filter_input import Ability
from trainrec_state.models.ability.model import AbilityModel
from trainrec_state.paths.ability.replanning import is_setback, is_unready
from trainrec_state.paths.ability.steps import Route, SkillPlanner, Step
from trainrec_state.paths.ability.targets import skill_targets
from trainrec_state.settings import Settings

PATH_TRAININGS = Settings().path_length
_STRETCH = 5.0

# Given the learner's facts, which grow as they take each step, and their goal's skills.
Guide = Callable[[list[Fact], tuple[str, ...]], Iterator[Step]]


def ranking_guide(ranker: Ranker, trainings: Sequence[str], catalog: Catalog) -> Guide:
    """The best-ranked training that teaches a skill of the goal, ranked anew at each step."""

    def guide(facts: list[Fact], goal: tuple[str, ...]) -> Iterator[Step]:
        wanted = set(goal)
        while True:
            route = _route(facts, catalog)
            ranked = (trainings[place] for place in (-ranker(facts)).argsort(kind="stable"))
            relevant = (t for t in ranked if wanted.intersection(catalog.training(t).skills))
            for training_id in next(filter(None, (route(t, ()) for t in relevant))):
                yield Step("training", training_id)

    return guide


def planning_guide(
    planner: SkillPlanner, model: AbilityModel, fallback: Guide, checks: bool = True
) -> Guide:
    """Follows a path until it ends or a re-planning rule fires."""

    def guide(facts: list[Fact], goal: tuple[str, ...]) -> Iterator[Step]:
        ability, applied = Ability(), 0
        targets = skill_targets(model, goal)
        stretched = [target._replace(theta=target.theta + _STRETCH) for target in targets]
        path: list[Step] = []
        while True:
            new, applied = facts[applied:], len(facts)
            model.advance(ability, new)
            if (
                not path
                or is_setback(model, ability, [fact.object_id for fact in new])
                or (path[0].kind == "training" and is_unready(model, ability, path[0].id))
            ):
                route = _route(facts, model.catalog)
                path = planner.plan(ability, targets, PATH_TRAININGS, route)
                # A learner who has reached the goal must still take as many steps as the others.
                path = path or planner.plan(ability, stretched, PATH_TRAININGS, route)
                path = [step for step in path if checks or step.kind == "training"]
            yield path.pop(0) if path else next(fallback(facts, goal))

    return guide


def _route(facts: Sequence[Fact], catalog: Catalog) -> Route:
    completed = {fact.object_id for fact in facts if fact.kind is Kind.COMPLETED}

    def route(training_id: str, planned: Collection[str]) -> list[str]:
        if training_id in completed or training_id in planned:
            return []
        prerequisites = catalog.training(training_id).prerequisites
        return [*(t for earlier in prerequisites for t in route(earlier, planned)), training_id]

    return route
