"""Logs as JSON lines on standard error. They hold no learner's data."""

import json
import logging
from datetime import UTC, datetime

from trainrec_state.errors import describe

_REPEAT_SECONDS = 30


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "at": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
        }
        if record.exc_info and record.exc_info[1]:
            line["error"] = describe(record.exc_info[1])
        return json.dumps(line)


class _Unrepeated(logging.Filter):
    """A Kafka client that has lost its broker says so ten times a second, which is too often."""

    def __init__(self) -> None:
        super().__init__()
        self._said_at: dict[tuple[str, int], float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        if not record.name.startswith("aiokafka"):
            return True
        place = record.pathname, record.lineno
        if record.created - self._said_at.get(place, 0) < _REPEAT_SECONDS:
            return False
        self._said_at[place] = record.created
        return True


def start_logging(level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonLines())
    handler.addFilter(_Unrepeated())
    # Only our own loggers go below warnings: aiokafka's debug lines quote whole records.
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("streams").setLevel(level.upper())
    logging.getLogger("mode.timers").setLevel(logging.ERROR)  # A refresh outlasts its interval.
    logging.getLogger("streams.kafka.agents").setLevel(
        logging.WARNING
    )  # Faust logs under this name.
