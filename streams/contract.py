"""Generates `schemas/` from the event and message models: `python -m streams.contract schemas`."""

import json
from importlib.metadata import version
from inspect import getdoc
from pathlib import Path
from typing import Any

import click
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from streams.admission import MAX_EVENT_BYTES
from trainrec_state.events import EVENT_TYPES, MAX_SECONDS_AHEAD, Event, EventRetracted, GoalSet
from trainrec_state.messages import DeadLetter, LearnerMessage, LearningPath, NextTrainings, Nudge

Json = dict[str, Any]

PREFIX = "trainrec"
MESSAGE_TYPES = (NextTrainings, LearningPath, Nudge, DeadLetter)
# Pydantic cannot see into a validator. Each tuple is a set of fields that is enough.
_ALTERNATIVES: dict[type[Event], list[tuple[str, ...]]] = {
    GoalSet: [("role",), ("skills",)],
    EventRetracted: [("event_id",), ("learner_id", "training_id")],
}
_COMPONENT = "#/components/schemas/{model}"
_STATEMENT = {"type": "object", "required": ["actor", "verb", "object"]}
_STATEMENTS = {"type": "array", "items": _STATEMENT}
_LRS_RESULT = {
    "type": "object",
    "required": ["statements"],
    "properties": {"statements": _STATEMENTS},
}
_XAPI = {
    "summary": "One or more xAPI statements. Those that report no learning event are skipped.",
    "externalDocs": {"url": "https://github.com/adlnet/xAPI-Spec/blob/master/xAPI-Data.md"},
    "payload": {"anyOf": [_STATEMENT, _STATEMENTS, _LRS_RESULT]},
}
_TOMBSTONE = {
    "summary": "The learner was erased. The record's value is absent, not the text `null`.",
    "payload": {"type": "null"},
}
_KEYED_BY_LEARNER = {
    "bindings": {"kafka": {"key": {"type": "string", "description": "The learner's id, in UTF-8."}}}
}


class _Untitled(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


class _AsAdmitted(_Untitled):
    """Adds what the events' configuration allows, which pydantic leaves out of a schema."""

    def str_schema(self, schema: core_schema.StringSchema) -> JsonSchemaValue:
        # Text is stripped before its length is checked.
        not_blank = {"pattern": r"\S"} if schema.get("min_length") else {}
        return {**super().str_schema(schema), **not_blank, "type": ["string", "number"]}

    def datetime_schema(self, schema: core_schema.DatetimeSchema) -> JsonSchemaValue:
        earliest = schema["ge"]
        return {
            "description": f"RFC 3339 with an offset, or Unix time. From {earliest.year} until "
            f"{MAX_SECONDS_AHEAD // 3600} hours from now.",
            "anyOf": [
                super().datetime_schema(schema),
                {"type": "number", "minimum": int(earliest.timestamp())},
            ],
        }


def documents() -> dict[str, Json]:
    """The content of each file, by its name."""
    schemas = {_type_of(event): _event_schema(event) for event in EVENT_TYPES}
    for message in MESSAGE_TYPES:
        schemas[message.topic] = message.model_json_schema(
            mode="serialization", schema_generator=_Untitled
        )
    dialect = {"$schema": GenerateJsonSchema.schema_dialect}
    files = {f"{name}.json": dialect | schema for name, schema in schemas.items()}
    return files | {"asyncapi.json": _asyncapi()}


def _type_of(event: type[Event]) -> str:
    return str(event.model_fields["type"].default)


def _event_schema(event: type[Event]) -> Json:
    schema = event.model_json_schema(schema_generator=_AsAdmitted)
    # The default is a convenience in Python. On the wire, `type` chooses the model.
    del schema["properties"]["type"]["default"]
    schema["required"].insert(0, "type")
    if event in _ALTERNATIVES:
        schema["anyOf"] = [
            {
                "required": list(fields),
                "properties": {field: {"not": {"type": "null"}} for field in fields},
            }
            for fields in _ALTERNATIVES[event]
        ]
    return schema


def _asyncapi() -> Json:
    schemas: Json = {}
    inputs: dict[str, Json] = {}
    outputs: dict[str, Json] = {}
    for event in EVENT_TYPES:
        schemas[event.__name__] = _event_schema(event)
        inputs.setdefault(event.topic, {})[_type_of(event)] = _message(event)
    inputs["xapi"] = {"statements": _XAPI}
    for model in MESSAGE_TYPES:
        schema = model.model_json_schema(
            mode="serialization", schema_generator=_Untitled, ref_template=_COMPONENT
        )
        schemas |= schema.pop("$defs") | {model.__name__: schema}
        outputs[model.topic] = {model.topic: _message(model)}
        if issubclass(model, LearnerMessage):
            outputs[model.topic] = {
                model.topic: _message(model) | _KEYED_BY_LEARNER,
                f"{model.topic}-tombstone": _TOMBSTONE | _KEYED_BY_LEARNER,
            }
    return {
        "asyncapi": "3.0.0",
        "info": {
            "title": "trainrec",
            "version": version("trainrec"),
            "description": f"The topics of a worker with the default prefix, `{PREFIX}`. An event "
            f"may have any key, and at most {MAX_EVENT_BYTES:,} bytes. Consume the output topics "
            "with `isolation.level=read_committed`.",
        },
        "defaultContentType": "application/json",
        "servers": {"local": {"host": "localhost:9092", "protocol": "kafka"}},
        "channels": {
            topic: {"address": f"{PREFIX}.{topic}", "messages": messages}
            for topic, messages in (inputs | outputs).items()
        },
        "operations": {
            f"{action}-{topic}": {"action": action, "channel": {"$ref": f"#/channels/{topic}"}}
            for action, topics in (("receive", inputs), ("send", outputs))
            for topic in topics
        },
        "components": {"schemas": schemas},
    }


def _message(model: type) -> Json:
    return {"summary": getdoc(model), "payload": {"$ref": _COMPONENT.format(model=model.__name__)}}


@click.command(help="Write the JSON Schemas and the AsyncAPI file into FOLDER.")
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, document in documents().items():
        (folder / name).write_text(json.dumps(document, indent=2) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
