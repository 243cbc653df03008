"""What is known and what follows from it. No Kafka, no HTTP, no wall clock."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from trainrec_state.engine import Engine
    from trainrec_state.errors import TrainrecError
    from trainrec_state.settings import Settings

__all__ = ["Engine", "Settings", "TrainrecError"]
_HOMES = {"Engine": "engine", "Settings": "settings", "TrainrecError": "errors"}


def __getattr__(name: str) -> object:
    """Import on first use, so that code which needs only the event models does not load Numba."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
