"""A sync's report, for people."""

import click

from streams.cli._display import printable, warn
from streams.readers.sync.report import SyncReport, TableChanges

_REJECTS_SHOWN = 5
_EXAMPLES_SHOWN = 3


def show_warnings(report: SyncReport) -> None:
    for columns in report.tables:
        for line in () if columns.is_evident else str(columns).split("\n"):
            warn(line)
    for notice in report.notices:
        warn(notice)
    for row in report.rejected_rows[:_REJECTS_SHOWN]:
        warn(f"Rejected {row.file}:{row.line}: {row.error}")
    if report.rejected:
        warn(f"{report.rejected:,} rejected, and not counted as gone. --json lists them.")


def show_changes(report: SyncReport) -> None:
    lines = [line for changes in report.changes for line in _table_lines(changes)]
    lines += [f"Skipped {count:,}: {reason}" for reason, count in report.skipped.items()]
    if report.erased:
        lines.append(f"People in the files who stay erased: {report.erased:,}")
    totals = f"{report.added:,} added, {report.corrected:,} corrected, {report.removed:,} removed"
    if report.dry_run or report.stopped:
        lines.append(f"Nothing was changed. There would be {totals}.")
    else:
        lines.append(f"{totals}.")
    click.echo("\n".join(map(printable, lines)))


def _table_lines(changes: TableChanges) -> list[str]:
    counts = {"added": changes.added, "corrected": changes.corrected, "removed": changes.removed}
    said = [f"{count:,} {action}" for action, count in counts.items() if count]
    said += [f"{changes.adopted:,} held already"] if changes.adopted else []
    lines = [f"{changes.table.capitalize()}: {', '.join(said) or 'no change'}"]
    for action, count in counts.items():
        names = [
            name
            for one in changes.examples
            if one.action == action
            and (name := " ".join(filter(None, (one.learner_id, one.subject_id))))
        ][:_EXAMPLES_SHOWN]
        if names:
            more = f" and {count - len(names):,} more" if count > len(names) else ""
            lines.append(f"  {action}: {', '.join(names)}{more}")
    return lines
