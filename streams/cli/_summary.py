"""The closing words of a command that read events."""

import json
from collections.abc import Mapping, Sequence

import click

from streams.cli._display import warn
from streams.summary import Summary

_PROBLEMS_SHOWN = 10


def warn_of_catalogue(problems: Sequence[str], where_listed: str = "") -> None:
    for problem in problems[:_PROBLEMS_SHOWN]:
        warn(f"Catalogue: {problem}")
    if (unshown := len(problems) - _PROBLEMS_SHOWN) > 0:
        warn(f"Catalogue: and {unshown:,} more problems{where_listed}")


def report(
    summary: Summary,
    sentence: str,
    as_json: bool,
    rejects_went: str,
    more: Mapping[str, object] | None = None,
) -> None:
    """Print the summary, and exit with 1 if a file could not be read or something failed."""
    warn_of_catalogue(summary.catalog_problems, ", which --json lists")
    for reject in summary.first_rejects:
        warn(f"Rejected {reject}")
    if summary.rejected:
        warn(f"{summary.rejected:,} rejected; the rest went through. {rejects_went}")
    if summary.missed_erasures:
        warn(
            f"Erasures that named nobody who was held: {summary.missed_erasures:,}. Check the ids."
        )
    if as_json:
        click.echo(json.dumps({**vars(summary), **(more or {})}))
    elif summary.applied or summary.repeated or not summary.unreadable:
        click.echo(sentence)
        for reason, count in summary.skipped.most_common():
            click.echo(f"Skipped {count:,}: {reason}")
    for error in (*summary.unreadable, *dict.fromkeys(summary.failures)):
        warn(f"Error: {error}")
    if summary.unreadable or summary.failures:
        raise SystemExit(1)


def report_run(
    summary: Summary, as_json: bool, wrote_files: bool, more: Mapping[str, object] | None = None
) -> None:
    sentence = (
        f"{summary.applied:,} applied, {summary.repeated:,} repeated, "
        f"{summary.rejected:,} rejected. "
        f"New lists: {summary.messages['next-trainings']:,}. "
        f"New paths: {summary.messages['learning-paths']:,}."
    )
    went = (
        "They are in dead-letters.jsonl."
        if wrote_files
        else "The state keeps them: see `trainrec dead-letters`."
    )
    if nudges := summary.messages["nudges"]:
        sentence += f" Nudges: {nudges:,}."
    report(summary, sentence, as_json, went, more)
