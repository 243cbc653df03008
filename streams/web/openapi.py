"""The OpenAPI description, generated from the table of operations."""

import inspect
import re
from functools import cache
from importlib.metadata import version
from typing import Any

from pydantic import TypeAdapter

from streams.readers.sync.report import SyncReport
from streams.web.api.events import Receipt
from streams.web.inputs import JSON, MAX_BODY_BYTES, MAX_ITEMS
from streams.web.replies import Problem
from streams.web.routes import OPERATIONS, Operation
from streams.web.uploads import MAX_FILES, MAX_UPLOAD_BYTES
from trainrec_state.events import EVENT_TYPES

Json = dict[str, Any]
_TOKENS = {
    "read": "The reading token may do this too.",
    "send": "The sending token may do this too.",
    "manage": "Only the full token may do this.",
}


@cache
def description() -> Json:
    types: list[Any] = [
        one for operation in OPERATIONS for one in (operation.returns, *operation.body.values())
    ]
    found, shared = TypeAdapter.json_schemas(
        [(one, "validation", TypeAdapter(one)) for one in dict.fromkeys([Problem, *types]) if one],
        ref_template="#/components/schemas/{model}",
    )
    schemas = {one: schema for (one, _), schema in found.items()}
    for event in EVENT_TYPES:  # The models have a default for it, but JSON must give it.
        shared["$defs"][event.__name__]["required"].insert(0, "type")
    paths: dict[str, Json] = {}
    for operation in OPERATIONS:
        methods = paths.setdefault(operation.path, {})
        methods[operation.method.lower()] = _describe(operation, schemas)
    return {
        "openapi": "3.1.0",
        "info": {
            "title": "trainrec",
            "version": version("trainrec"),
            "description": (
                f"A body may have {MAX_BODY_BYTES:,} bytes, before and after decompression, and "
                f"{MAX_ITEMS:,} items. A sync may have {MAX_FILES} files and {MAX_UPLOAD_BYTES:,} "
                "bytes. The token is needed only if the service has one."
            ),
        },
        "security": [{"bearer": []}, {"basic": []}, {}],
        "paths": paths,
        "components": {
            "schemas": shared["$defs"],
            "securitySchemes": {
                "bearer": {"type": "http", "scheme": "bearer"},
                "basic": {
                    "type": "http",
                    "scheme": "basic",
                    "description": "Any user name, with the token as the password.",
                },
            },
        },
    }


def _describe(operation: Operation, schemas: dict[Any, Json]) -> Json:
    def response(text: str, shape: object) -> Json:
        media_type = "text/plain" if shape is str else JSON
        return {"description": text, "content": {media_type: {"schema": schemas[shape]}}}

    summary, _, details = (inspect.getdoc(operation.handler) or "").partition("\n\n")
    responses: Json = {"default": response("Why the request failed.", Problem)}
    if operation.returns is None:
        responses["204"] = {"description": "Done, and durable."}
    else:
        responses["200"] = response("Done.", operation.returns)
    if operation.returns is Receipt and operation.takes_events:
        responses["422"] = response("Every event was rejected.", Receipt)
    if operation.returns is SyncReport:
        responses["409"] = response("Too much would be removed, so nothing changed.", SyncReport)
    described: Json = {
        "operationId": operation.handler.__name__,
        "summary": summary,
        "description": f"{details}\n\n{_TOKENS[operation.right] * operation.needs_token}".strip(),
        "parameters": _parameters(operation),
        "responses": responses,
    }
    if operation.body:
        content = {name: {"schema": schemas[shape]} for name, shape in operation.body.items()}
        described["requestBody"] = {"required": True, "content": content}
    return described if operation.needs_token else described | {"security": []}


def _parameters(operation: Operation) -> list[Json]:
    encoded = {"description": "Percent-encoded, slashes included.", "schema": {"type": "string"}}
    query = operation.query.model_json_schema() if operation.query else {}
    return [
        {"name": name, "in": "path", "required": True} | encoded
        for name in re.findall(r"{(\w+)}", operation.path)
    ] + [
        {"name": name, "in": "query", "required": name in query.get("required", ()), "schema": one}
        for name, one in query.get("properties", {}).items()
    ]
