"""A learner's skills and the gap to their goal, for people."""

import click

from streams.cli._display import printable
from trainrec_state.reports.skills import Skill, Skills, as_chance

_SHOWN = 15
_BAR = 20


def show_skills(found: Skills) -> None:
    if found.skills:
        heading = "Skills" + (f", against the {found.targets_from}" if found.targets_from else "")
        click.secho(f"\n{heading}", bold=True)
        click.secho("  The chance of a right answer to a typical question (likely range)", dim=True)
    names = [printable(skill.skill) for skill in found.skills[:_SHOWN]]
    width = min(max(map(len, names), default=0), 40)
    for name, skill in zip(names, found.skills, strict=False):
        filled = round(skill.chance * _BAR)
        low, high = (as_chance(skill.mean + side * skill.deviation) for side in (-1, 1))
        level = f"{'#' * filled:.<{_BAR}} {skill.chance:4.0%} ({low:.0%} to {high:.0%})"
        click.echo(f"  {name:<{width}}  {level:<39}{_gap(skill)}".rstrip())
    if len(found.skills) > _SHOWN:
        click.echo(f"  and {len(found.skills) - _SHOWN:,} more")
    if found.note:
        click.echo(f"\n{printable(found.note)}")


def _gap(skill: Skill) -> str:
    if skill.target is None:
        return ""
    target = as_chance(skill.target)
    if not skill.gap:
        return f"target {target:.0%}, reached"
    return f"target {target:.0%}, gap {100 * (target - skill.chance):.0f} points"
