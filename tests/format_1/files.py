"""What release c933b2e wrote.

`written.json` has the events behind `state.tar.gz` and `state.backup`, and the topics of a worker
that read them. The state's last event, a completion by c0, is folded and not yet answered.
`spellings.backup` holds people under several spellings, and an erasure of `Gone@Example.com`.
"""

import json
import tarfile
from pathlib import Path

FOLDER = Path(__file__).parent
WRITTEN = json.loads((FOLDER / "written.json").read_text())


def unpack_state(folder):
    with tarfile.open(FOLDER / "state.tar.gz") as archive:
        archive.extractall(folder, filter="data")
    return folder
