"""The HTTP API and the console, served by `trainrec serve` and by every Kafka worker."""

from streams.web.guards import check_exposure
from streams.web.server import address_of, console_prepared, start_web

__all__ = ["address_of", "check_exposure", "console_prepared", "start_web"]
