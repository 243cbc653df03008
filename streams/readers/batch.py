"""The files of one command, which share a catalogue and must each give something."""

from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

from streams.readers.catalogue import KnownTrainings
from streams.readers.files import read_events
from streams.readers.options import ReadOptions
from streams.readers.outcomes import Outcome, Skipped
from streams.readers.repeats import FileRepeats, Repeats
from trainrec_state.errors import TrainrecError
from trainrec_state.events import TrainingUpserted
from trainrec_state.messages import DeadLetter


def read_file(
    path: Path,
    options: ReadOptions,
    known: KnownTrainings,
    on_progress: Callable[[int], None] | None = None,
    repeats: Repeats | None = None,
) -> Iterator[Outcome | TrainrecError]:
    """Adds the file's trainings to `known`. If it is unreadable or gives no event, says so last."""
    skipped: Counter[str] = Counter()
    first_reject = None
    has_event = False
    options = known.added_to(options)
    own = FileRepeats(repeats, options) if repeats else None
    try:
        for outcome in read_events(path, own.options if own else options, on_progress, own):
            if type(outcome) is TrainingUpserted:
                known.add(outcome)
                if repeats and repeats.notes.is_training.get(outcome.training_id) is False:
                    repeats.forget()
            if has_event:
                pass
            elif isinstance(outcome, Skipped):
                skipped[outcome.reason] += 1
            elif isinstance(outcome, DeadLetter):
                first_reject = first_reject or outcome
            else:  # A report that gives only names and titles was not understood.
                has_event = not getattr(outcome, "fallback", None)
            yield outcome
    except TrainrecError as error:
        yield error
    else:
        if not (has_event or (own and own.events)):
            yield gives_no_event(str(path), skipped + own.skipped if own else skipped, first_reject)


def gives_no_event(
    place: str, skipped: Counter[str], first_reject: DeadLetter | None
) -> TrainrecError:
    return TrainrecError(f"{place}: gives no event. {_remedy(skipped, first_reject)}")


def _remedy(skipped: Counter[str], first_reject: DeadLetter | None) -> str:
    if first_reject:
        return (
            f"Mend what was rejected, as at line {first_reject.source.line}: {first_reject.error}"
        )
    if not skipped or "an empty file" in skipped:
        return "It holds no rows: check the export's filters."
    reason = next((one for one in skipped if " --" in one), skipped.most_common(1)[0][0])
    if " --" in reason:
        advice = ""
    elif "catalogue" in reason:
        advice = " Name the catalogue's file first."
    elif "status" in reason or "date" in reason:
        advice = " If another column shows who finished, name it with --column FIELD=HEADER."
    else:
        advice = " Check that the export includes completions."
    return f"All of it was skipped, {skipped[reason]:,} as: {reason}.{advice}"
