"""The refresh process: fits a model from the state folder that it is given, to standard output."""

import os
import sys
import threading


def work_for_parent() -> None:
    """Give way to the service, and end when it does."""
    if hasattr(os, "nice"):
        os.nice(3)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def main(state: str) -> None:
    work_for_parent()
    from trainrec_state.engine import Engine

    with Engine(state, read_only=True) as engine:
        model = engine.fit()
    sys.stdout.buffer.write(model.to_bytes())


def _end_with_parent() -> None:
    os.read(0, 1)
    os._exit(1)


if __name__ == "__main__":
    try:
        main(sys.argv[1])
    except Exception as error:
        from trainrec_state.errors import describe

        sys.exit(describe(error))
