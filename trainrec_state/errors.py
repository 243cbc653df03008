import traceback
from pathlib import Path


class TrainrecError(Exception):
    """A problem that the user can fix. Its text is one line that says where and why."""


class NotFound(TrainrecError):
    """The state holds no such learner, training, project or role."""


class UnknownLearner(NotFound):
    """No event names the learner, or they were erased."""


def check_format(what: str, version: int, newest: int) -> None:
    if version > newest:
        raise TrainrecError(
            f"{what} has format {version}, but this trainrec reads up to {newest}; upgrade trainrec"
        )


def describe(error: BaseException) -> str:
    """An error in one line. The text of an unforeseen one may quote an id, so it is left out."""
    from_kafka = type(error).__module__.startswith("aiokafka")
    if isinstance(error, TrainrecError):
        return str(error)
    if isinstance(error, OSError | MemoryError) or from_kafka:
        name = type(error).__name__
        return f"{name}: {str(error).removeprefix(f'{name}: ')}"
    frames = traceback.extract_tb(error.__traceback__)[-6:]
    places = " > ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in frames)
    return f"{type(error).__name__} at {places}"
