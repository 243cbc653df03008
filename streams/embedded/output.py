"""Message files that hold each message once, wherever the process is killed."""

import os
from collections.abc import Iterable
from pathlib import Path

import msgspec

from trainrec_state.messages import DeadLetter
from trainrec_state.outbox.outgoing import Outgoing
from trainrec_state.store.database import Batch, Database
from trainrec_state.store.sent import LISTS, PATHS

SIZES_NOTE = "output_sizes"


class OutputFiles:
    """Appends to a file per topic, or with no folder drops everything.

    While it is open the state holds each file's size as of the last message recorded as sent.
    Whatever lies beyond was written by a run that died, and the next one cuts it off and redoes it.
    """

    def __init__(self, database: Database, folder: Path | None) -> None:
        self._database = database
        for name, size in database.note(SIZES_NOTE, {}).items():
            if Path(name).is_file() and Path(name).stat().st_size > size:
                os.truncate(name, size)
        self._paths: dict[str, Path] = {}
        if folder is not None:
            folder.mkdir(parents=True, exist_ok=True)
            for topic in (LISTS, PATHS, DeadLetter.topic):
                self._paths[topic] = folder.resolve() / f"{topic}.jsonl"
                self._paths[topic].touch()
        self._sizes = {str(path): path.stat().st_size for path in self._paths.values()}
        with database.batch(sync=True) as batch:
            batch.note(SIZES_NOTE, self._sizes)

    def deliver(self, outgoing: list[Outgoing], batch: Batch) -> None:
        for topic in self._paths.keys() & {LISTS, PATHS}:
            lines = (
                value or msgspec.json.encode({"learner_id": learner_id, "tombstone": True})
                for own_topic, learner_id, value in outgoing
                if own_topic == topic
            )
            self._sizes[str(self._paths[topic])] = self._append(topic, lines)
        batch.note(SIZES_NOTE, self._sizes)

    def reject(self, letters: list[DeadLetter], *, final: bool = False) -> None:
        """Unless `final`, these count only once the run ends, since a rerun finds them again."""
        if self._paths and letters:
            lines = (letter.model_dump_json(exclude_none=True).encode() for letter in letters)
            size = self._append(DeadLetter.topic, lines)
            if final:
                self._sizes[str(self._paths[DeadLetter.topic])] = size
                with self._database.batch() as batch:
                    batch.note(SIZES_NOTE, self._sizes)

    def finish(self) -> None:
        with self._database.batch(sync=True) as batch:
            batch.note(SIZES_NOTE, {})

    def _append(self, topic: str, lines: Iterable[bytes]) -> int:
        with self._paths[topic].open("ab") as file:
            if file.write(b"".join(line + b"\n" for line in lines)):
                file.flush()
                os.fsync(file.fileno())
            return file.tell()
