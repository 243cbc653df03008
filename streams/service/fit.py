"""The refresh process: fits a model from the state folder that it is given, to standard output."""

import os
import sys

from trainrec_state.numeric.helping import end_with_parent


def work_for_parent() -> None:
    """Give way to the service, and end when it does."""
    if hasattr(os, "nice"):
        os.nice(3)
    end_with_parent()


def main(state: str) -> None:
    work_for_parent()
    from trainrec_state.engine import Engine

    with Engine(state, read_only=True) as engine:
        model = engine.fit()
    sys.stdout.buffer.write(model.to_bytes())


if __name__ == "__main__":
    try:
        main(sys.argv[1])
    except Exception as error:
        from trainrec_state.errors import describe

        sys.exit(describe(error))
