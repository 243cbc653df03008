"""What a sync is asked, and what it says of itself on the command line and over HTTP."""

from collections import Counter
from collections.abc import Iterable
from typing import Annotated, Literal, NamedTuple

from pydantic import Field

from streams.readers.outcomes import TableColumns
from trainrec_state.messages import Message

DEFAULT_SOURCE = "default"
# A colon would end the name within an event's id.
SourceName = Annotated[str, Field(pattern=r"^\w([\w .-]{0,62}\w)?$")]
Action = Literal["added", "corrected", "removed", "adopted"]
EXAMPLES_OF_EACH = 100
MAX_REJECTS_LISTED = 1000


class SyncRequest(NamedTuple):
    source: str = DEFAULT_SOURCE
    dry_run: bool = False
    force: bool = False


class RowChange(NamedTuple):
    table: str
    action: Action
    learner_id: str
    subject_id: str


class ChangeExample(Message):
    action: Action
    learner_id: str | None
    name: str | None = None
    subject_id: str | None = Field(description="The training, question, project or rule.")
    title: str | None = None


class TableChanges(Message):
    table: str = Field(description="The kind of table, or `events` for what JSON files add.")
    held: int = Field(description="The rows that the source held before.")
    added: int
    corrected: int
    removed: int
    adopted: int = Field(description="Rows that were held already, and now belong to the source.")
    examples: list[ChangeExample] = Field(
        description=f"The first {EXAMPLES_OF_EACH} that were added, corrected and removed, each."
    )


class RejectedRow(Message):
    file: str
    line: int
    error: str


class SyncReport(Message):
    source: str
    dry_run: bool
    stopped: str | None = Field(description="Why nothing was changed, though `force` would.")
    added: int
    corrected: int
    removed: int
    events: int = Field(description="How many events the differences come to.")
    changes: list[TableChanges]
    tables: list[TableColumns] = Field(description="How each table's columns were understood.")
    unread: list[TableColumns] = Field([], description="Those whose columns must be named.")
    erased: int = Field(description="People in the files who stay erased.")
    rejected: int
    rejected_rows: list[RejectedRow] = Field(description=f"The first {MAX_REJECTS_LISTED:,}.")
    skipped: dict[str, int] = Field(description="Rows that may hide a completion, by reason.")
    notices: list[str]
    errors: list[str] = Field(description="Files that could not be read, or gave nothing.")
    catalog_problems: list[str] = Field([], description="Such as a rule that matches nobody.")


class Tally:
    """Counts every change, and keeps the first few."""

    def __init__(self, most_examples: float = EXAMPLES_OF_EACH) -> None:
        self._most_examples = most_examples
        self.held: Counter[str] = Counter()
        self._counts: Counter[tuple[str, Action]] = Counter()
        self._examples: list[RowChange] = []

    def add(self, changes: Iterable[RowChange]) -> None:
        for change in changes:
            key = change.table, change.action
            self._counts[key] += 1
            if self._counts[key] <= self._most_examples and change.action != "adopted":
                self._examples.append(change)

    def total(self, action: Action) -> int:
        return sum(count for (_, own), count in self._counts.items() if own == action)

    def of(self, table: str) -> TableChanges:
        return TableChanges(
            table=table,
            held=self.held[table],
            added=self._counts[table, "added"],
            corrected=self._counts[table, "corrected"],
            removed=self._counts[table, "removed"],
            adopted=self._counts[table, "adopted"],
            examples=[
                ChangeExample(action=action, learner_id=learner or None, subject_id=subject or None)
                for own, action, learner, subject in self._examples
                if own == table
            ],
        )
