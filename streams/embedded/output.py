"""Message files that hold each message once, wherever the process is killed."""

import os
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import msgspec

from trainrec_state.engine import Engine
from trainrec_state.messages import LEARNER_TOPICS, DeadLetter
from trainrec_state.outbox.outbox import Delivery
from trainrec_state.outbox.outgoing import Outgoing
from trainrec_state.store.metadata import UNWRITTEN, Unwritten


class OutputFiles:
    """Appends to a file per topic, or with no folder drops everything. Nothing is ever cut off.

    Messages are recorded as sent first, with the place where they belong. After a crash, those
    that the files lack from that place on are added.
    """

    def __init__(self, engine: Engine, folder: Path | None) -> None:
        engine.check_local()
        self._engine, self._paths = engine, dict[str, Path]()
        for topic in (*LEARNER_TOPICS, DeadLetter.topic) if folder else ():
            self._paths[topic] = Path(folder or "", f"{topic}.jsonl").resolve()
            self._paths[topic].parent.mkdir(parents=True, exist_ok=True)
            self._paths[topic].open("ab").close()
        left = engine.get(UNWRITTEN)
        self._found: Counter[tuple[str, bytes]] = Counter()
        self._torn: dict[Path, bytes] = {}
        for name, size in left.sizes.items():
            if (path := Path(name)).is_file():
                with path.open("rb") as file:
                    file.seek(size)
                    *whole, self._torn[path] = file.read().split(b"\n")
                self._found.update((path.stem, line) for line in whole)
        self._write(
            Outgoing(topic, name, None if is_gone else next(engine.outbox.sent(topic, [name])))
            for topic, name, is_gone in left.messages
        )
        self._letters_from = {
            name: at for name, at in left.sizes.items() if DeadLetter.topic == Path(name).stem
        }
        engine.set(UNWRITTEN.to(Unwritten(self._letters_from)))

    def send(self, delivery: Delivery) -> None:
        messages = delivery.answers.messages
        if not (self._paths and messages):
            return self._engine.outbox.delivered(delivery)
        owed = [(topic, learner_id, value is None) for topic, learner_id, value in messages]
        unwritten = Unwritten(self._sizes(*LEARNER_TOPICS) | self._letters_from, owed)
        self._engine.outbox.delivered(delivery, UNWRITTEN.to(unwritten), sync=True)
        self._write(messages)
        self._engine.set(UNWRITTEN.to(Unwritten(self._letters_from)))

    def reject(self, letters: list[DeadLetter], *, is_read_again: bool = False) -> None:
        """A run that is killed reads its input again, and must not write these twice."""
        if self._paths and letters:
            if is_read_again and not self._letters_from:
                self._letters_from = self._sizes(DeadLetter.topic)
                self._engine.set(UNWRITTEN.to(Unwritten(self._letters_from)))
            lines = [letter.model_dump_json(exclude_none=True).encode() for letter in letters]
            self._append(DeadLetter.topic, lines)

    def finish(self) -> None:
        self._engine.set(UNWRITTEN.to(Unwritten()), sync=True)

    def _sizes(self, *topics: str) -> dict[str, int]:
        return {str(self._paths[topic]): self._paths[topic].stat().st_size for topic in topics}

    def _write(self, messages: Iterable[Outgoing]) -> None:
        lines: dict[str, list[bytes]] = {}
        for topic, learner_id, value in messages if self._paths else ():
            line = value or msgspec.json.encode({"learner_id": learner_id, "tombstone": True})
            lines.setdefault(topic, []).append(line)
        for topic, own in lines.items():
            self._append(topic, own)

    def _append(self, topic: str, lines: list[bytes]) -> None:
        if self._found:
            lines = [line for line in lines if not self._is_written(topic, line)]
        if text := b"".join(line + b"\n" for line in lines):
            torn = self._torn.pop(self._paths[topic], b"")
            with self._paths[topic].open("ab") as file:
                file.write(text.removeprefix(torn) if text.startswith(torn) else b"\n" + text)
                file.flush()
                os.fsync(file.fileno())

    def _is_written(self, topic: str, line: bytes) -> bool:
        if found := self._found[topic, line]:
            self._found[topic, line] -= 1
        return found > 0
