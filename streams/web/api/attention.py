"""What needs a person: dead letters to mend, gaps in the input, and the catalogue's problems."""

from datetime import UTC, datetime

from aiohttp import web
from pydantic import Field

from streams.readers.payloads import read_payload
from streams.web.api.events import Posted, Receipt, live_reading
from streams.web.inputs import Input, read_fields, read_query
from streams.web.pacing import paced
from streams.web.replies import Refusal, Reply, reply
from streams.web.views import Views
from trainrec_state.events import EventRetracted
from trainrec_state.facts.fact import DAY, to_datetime
from trainrec_state.messages import DeadLetter
from trainrec_state.store.letters import EVERY_LETTER, KeptLetter, settlement
from trainrec_state.store.metadata import CLOCK, INCIDENTS

_SILENT_DAYS = 7


class LettersQuery(Input):
    offset: int = Field(0, ge=0, le=10**9, description="How many to pass over.")
    limit: int | None = Field(None, ge=0, le=10**9, description="By default, all the rest.")


class Mended(Input):
    payload: str = Field(description="An event or an xAPI statement, or an array, as JSON text.")


class HeldLetter(Reply):
    id: str
    at: datetime = Field(description="When it was last rejected.")
    source: str
    error: str
    payload: str = Field(description="Empty for records that expired before they were read.")


class HeldLetters(Reply):
    total: int
    lost: int = Field(description="Older ones that had to make room.")
    letters: list[HeldLetter] = Field(description="The latest first.")


class Incident(Reply):
    at: datetime
    kind: str
    text: str


class Attention(Reply):
    dead_letters: int
    silent_since: datetime | None = Field(
        description=f"The last learner event, if it is over {_SILENT_DAYS} days old."
    )
    incidents: list[Incident] = Field(description="Such as gaps. This process's last 50.")
    catalog_problems: list[str]


async def get_attention(views: Views, request: web.Request) -> web.Response:
    """Gaps in the input, other incidents, the catalogue's problems, and how many dead letters."""
    clock = views.engine.get(CLOCK)
    is_silent = 0 < clock < views.now() - _SILENT_DAYS * DAY
    found = Attention(
        dead_letters=len(views.engine.letters.ids()),
        silent_since=to_datetime(clock) if is_silent else None,
        incidents=incidents(views),
        catalog_problems=await views.finish(views.reports.problems()),
    )
    return reply(found)


async def list_dead_letters(views: Views, request: web.Request) -> web.Response:
    """The rejected input that nobody has mended or dropped."""
    query, letters = read_query(request, LettersQuery), views.engine.letters
    ids = letters.ids()
    page = [
        HeldLetter(id=own, at=to_datetime(at), **vars(letter) | {"source": str(letter.source)})
        async for one in paced(ids[query.offset :][: query.limit])
        for own, at, letter in letters.read([one])
    ]
    return reply(HeldLetters(total=len(ids), lost=letters.lost, letters=page))


async def resend_dead_letter(views: Views, request: web.Request) -> web.Response:
    """Send a dead letter again, mended. If any of it is still rejected, nothing changes."""
    payload, kept = (await read_fields(request, Mended)).payload, _named(views, request)
    posted = Posted()
    posted.add(read_payload(payload.encode(), kept.letter.source, live_reading(views)))
    if posted.letters:
        raise Refusal(400, _why(posted.letters))
    if not (posted.events or posted.summary.skipped):
        raise Refusal(400, "the payload holds no event")
    await posted.submit(views)
    await _settle(views, kept.id, kept.at)
    return reply(Receipt(accepted=len(posted.events), skipped=posted.summary.skipped, rejected=[]))


async def drop_dead_letter(views: Views, request: web.Request) -> web.Response:
    """Give up on a dead letter."""
    kept = _named(views, request)
    await _settle(views, kept.id, kept.at)
    return web.Response(status=204)


async def drop_dead_letters(views: Views, request: web.Request) -> web.Response:
    """Give up on all the dead letters so far."""
    await _settle(views, EVERY_LETTER, views.now())
    return web.Response(status=204)


def incidents(views: Views) -> list[Incident]:
    return [
        Incident(at=datetime.fromtimestamp(at, UTC), kind=kind, text=text)
        for at, kind, text in reversed(views.engine.get(INCIDENTS))
    ]


def _named(views: Views, request: web.Request) -> KeptLetter:
    for kept in views.engine.letters.read([request.match_info["letter_id"]]):
        return kept
    raise Refusal(404, "there is no such dead letter; someone may have dealt with it")


def _why(letters: list[DeadLetter]) -> str:
    return "; ".join(dict.fromkeys(letter.error for letter in letters[:5]))


async def _settle(views: Views, letter_id: str, until: int) -> None:
    event = EventRetracted(at=to_datetime(views.now()), event_id=settlement(letter_id, until))
    await views.service.accept([event], [])
