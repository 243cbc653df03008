"""Reads one Kafka message or one line of JSON."""

from streams.admission import Rejected, admit, dead_letter
from streams.readers.options import ReadOptions
from streams.readers.outcomes import Outcome
from trainrec_state.messages import Source


def read_payload(raw: bytes, source: Source, options: ReadOptions) -> list[Outcome]:
    try:
        return [options.aliases.apply(admit(raw))]
    except Rejected as error:
        return [dead_letter(source, error, raw)]
