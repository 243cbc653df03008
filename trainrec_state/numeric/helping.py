"""For a process that compiles or fits on another's behalf."""

import os
import threading


def end_with_parent() -> None:
    """The parent holds standard input open, so that closes even if it is killed."""

    def wait() -> None:
        os.read(0, 1)
        os._exit(1)

    threading.Thread(target=wait, daemon=True).start()
