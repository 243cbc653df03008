"""Events in: posted as they are, or made from an action on a learner."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice

from aiohttp import web
from pydantic import Field, ValidationError

from streams.admission import Rejected, admit, dead_letter
from streams.readers import Outcome, ReadOptions
from streams.readers.payloads import NOT_JSON, batch_items, read_item
from streams.summary import Summary
from streams.web.guards import ALL_RIGHTS, RIGHTS
from streams.web.inputs import JSON, MAX_ITEMS, Input, read_body, read_fields
from streams.web.pacing import paced
from streams.web.replies import Refusal, Reply, reply
from streams.web.views import Views
from trainrec_state.events import MAX_SECONDS_AHEAD, Event, Id, Ids
from trainrec_state.facts.fact import SECOND, to_datetime
from trainrec_state.messages import DeadLetter, Source
from trainrec_state.store.letters import SETTLES

LINE_TYPES = ("application/x-ndjson", "application/jsonl")


class Rejection(Reply):
    place: int = Field(description="The line, or the place in the array, counted from 1.")
    error: str


class Receipt(Reply):
    accepted: int = Field(description="Events that are now durable, repeats included.")
    skipped: dict[str, int] = Field(description="Statements that hold no event, by reason.")
    rejected: list[Rejection]


class Dismissal(Input):
    training_id: Id


class NewGoal(Input):
    """Give a role or skills. An empty list of skills clears the goal."""

    role: Id | None = None
    skills: Ids | None = None


class Posted:
    """What one request's items came to."""

    def __init__(self) -> None:
        self.summary = Summary()
        self.events: list[Event] = []
        self.letters: list[DeadLetter] = []

    @property
    def is_all_rejected(self) -> bool:
        return bool(self.letters) and not self.events and not self.summary.skipped

    def add(self, outcomes: Iterable[Outcome]) -> None:
        events, letters = self.summary.sort(outcomes)
        self.events += events
        self.letters += letters

    async def submit(self, views: Views) -> None:
        if self.events or self.letters:
            await views.service.accept(self.events, self.letters)
        views.service.activity.skipped(self.summary.skipped)


async def post_events(views: Views, request: web.Request) -> web.Response:
    """Post one event, an array, or JSON Lines.

    The reply comes once the events are durable. Bad ones are listed by place and the rest are
    applied. Posting an event again changes nothing.
    """
    body = (await read_body(request, [JSON, *LINE_TYPES])).removeprefix(BOM_UTF8)
    is_document = request.content_type == JSON
    items = within_limit(
        await document_items(views, request, body) if is_document else _lines(body)
    )
    posted, options, outcomes = Posted(), live_reading(views), list[Outcome]()
    async for place, item in paced(items):
        outcomes += read_item(item, partial(Source, file="POST /api/events", line=place), options)
    posted.add(outcomes)
    if request[RIGHTS] != ALL_RIGHTS and (barred := next(filter(_is_policy, posted.events), None)):
        raise Refusal(403, f"this token may not send that {barred.type}; nothing was applied")
    await posted.submit(views)
    rejected = [
        Rejection(place=letter.source.line or 0, error=letter.error)
        async for letter in paced(posted.letters)
    ]
    receipt = Receipt(
        accepted=len(posted.events), skipped=posted.summary.skipped, rejected=rejected
    )
    return reply(receipt, 422 if posted.is_all_rejected else 200)


async def dismiss_training(views: Views, request: web.Request) -> web.Response:
    """Stop offering a training to a learner."""
    given = await read_fields(request, Dismissal)
    training_id = views.reading.aliases.trainings.get(given.training_id, given.training_id)
    learner = views.engine.learner(views.learner_id(request))
    views.reports.training_number(training_id)  # Refuses an unknown one.
    return await act(views, "training.dismissed", learner.id, training_id=training_id)


async def set_goal(views: Views, request: web.Request) -> web.Response:
    """Aim a learner's path at a role or at skills."""
    given = await read_fields(request, NewGoal)
    learner = views.engine.learner(views.learner_id(request))
    return await act(views, "goal.set", learner.id, **given.model_dump())


async def erase_learner(views: Views, request: web.Request) -> web.Response:
    """Erase a learner for good, by id or e-mail address. 404 says that nobody was held.

    Either way, earlier events under that id that are yet to arrive are erased too.
    """
    try:
        erasure, is_held = views.engine.erasure(views.learner_id(request), views.now())
    except ValidationError as error:
        raise Refusal(400, f"learner_id: {error.errors()[0]['msg']}") from None
    await views.service.accept([erasure], [])
    views.forget_erased()
    if not is_held:
        raise Refusal(404, "nobody with that id or e-mail address was held")
    return web.Response(status=204)


def live_reading(views: Views) -> ReadOptions:
    return replace(views.reading, is_training=views.reports.is_catalogued)


async def document_items(
    views: Views, request: web.Request, body: bytes
) -> Iterator[tuple[int, bytes]]:
    try:
        items = batch_items(body)
    except Rejected as error:
        raise Refusal(413, f"the body is {error}") from None
    except NOT_JSON as error:
        hint = f"; send JSON Lines as {LINE_TYPES[0]}" if "trailing char" in str(error) else ""
        problem = f"the body is not a JSON object or array: {error}{hint}"
        source = Source(file=f"{request.method} {request.path}", line=1)
        if body.strip():
            await views.service.accept([], [dead_letter(source, problem, body)])
        raise Refusal(400, problem) from None
    return enumerate([body] if items is None else map(bytes, items), 1)


def within_limit(items: Iterator[tuple[int, bytes]]) -> list[tuple[int, bytes]]:
    taken = list(islice(items, MAX_ITEMS + 1))
    if len(taken) > MAX_ITEMS:
        raise Refusal(413, f"a body may have {MAX_ITEMS:,} items at most; send it in parts")
    return taken


def _is_policy(event: Event) -> bool:
    """What the learning team decides, and no LMS reports."""
    if event.type == "event.retracted":
        return (event.event_id or "").startswith(SETTLES)
    return event.type in ("rule.upserted", "experiment.upserted")


def _lines(body: bytes) -> Iterator[tuple[int, bytes]]:
    line, counted_to = 1, 0
    for found in re.finditer(rb"\S[^\n]*", body):
        line += body.count(b"\n", counted_to, found.start())
        counted_to = found.end()
        yield line, found[0]


async def act(views: Views, event_type: str, learner_id: str, **fields: object) -> web.Response:
    # The LMS's clock may run ahead of ours, and an action must follow all but planned moves.
    now, latest = views.now(), views.reports.latest_time(learner_id)
    at = latest + 1 if now <= latest < now + MAX_SECONDS_AHEAD * SECOND else now
    try:
        event = admit(
            {"type": event_type, "at": to_datetime(at), "learner_id": learner_id} | fields
        )
    except Rejected as error:
        raise Refusal(400, str(error)) from None
    await views.service.accept([event], [])
    return web.Response(status=204)
