"""Runs `trainrec` in small batches, and dies by SIGKILL just before a chosen write to RocksDB.

Arguments: the number of that write, or 0 to count them, and then the command's own.
"""

import os
import signal
import sys
from contextlib import contextmanager

from streams.cli import main
from streams.embedded import runner
from trainrec_state.outbox import outbox
from trainrec_state.store.database import Database

fatal_write, writes = int(sys.argv[1]), 0
real_batch = Database.batch


@contextmanager
def batch(self, **options):
    global writes
    with real_batch(self, **options) as opened:
        yield opened
        writes += 1
        if writes == fatal_write:
            os.kill(os.getpid(), signal.SIGKILL)


Database.batch = batch
runner.BATCH_EVENTS, outbox.LEARNERS_AT_ONCE = 100, 10
main(sys.argv[2:], standalone_mode=False)
print(writes)
