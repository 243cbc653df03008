"""What the two long-running services share: `trainrec serve` and the Kafka worker."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:  # The refresh process needs none of this.
    from streams.config import Config
    from streams.service.activity import Activity
    from trainrec_state.engine import Engine
    from trainrec_state.events import Event
    from trainrec_state.messages import DeadLetter


class Service(Protocol):
    """What HTTP needs of the process that it runs in. Use it from the event loop only."""

    config: Config
    engine: Engine
    activity: Activity

    async def accept(self, events: Sequence[Event], rejected: Sequence[DeadLetter]) -> None:
        """Return once the input is durable, or raise `TrainrecError`.

        By then the events are also folded, unless the service is working off a backlog.
        """

    def importing(self) -> AbstractAsyncContextManager[None]:
        """What is accepted meanwhile is history, and is answered as `backfill`."""

    def not_ready(self) -> str | None:
        """Why answers may be out of date, or None."""

    def not_alive(self) -> str | None:
        """Why the process should be restarted, or None."""
