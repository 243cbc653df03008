"""The refresh process: fits a model from the state folder that it is given, to standard output."""

import sys

from trainrec_state.engine import Engine
from trainrec_state.errors import describe
from trainrec_state.numeric.helping import end_with_parent
from trainrec_state.numeric.memory import map_large_arrays

if __name__ == "__main__":
    end_with_parent()
    map_large_arrays()
    try:
        with Engine(sys.argv[1], read_only=True) as engine:
            sys.stdout.buffer.write(engine.fit().to_bytes())
    except Exception as error:
        sys.exit(describe(error))
