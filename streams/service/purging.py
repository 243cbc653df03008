"""Taking erased learners' bytes out of RocksDB's files, beside a live stream."""

import asyncio

from trainrec_state.store.database import Database

_LOOK_SECONDS = 1
_REST_SECONDS = 60
_UNDER_WAY = "being purged"


async def keep_purging(database: Database) -> None:
    while True:
        if database.note("holds_erased_bytes"):
            with database.batch() as batch:
                batch.note("holds_erased_bytes", _UNDER_WAY)
            await asyncio.to_thread(database.purge)
            if database.note("holds_erased_bytes") == _UNDER_WAY:  # No erasure came meanwhile.
                with database.batch() as batch:
                    batch.note("holds_erased_bytes", False)
            await asyncio.sleep(_REST_SECONDS)
        await asyncio.sleep(_LOOK_SECONDS)
