"""What the OpenAPI page says of the requests and the answers. A row's columns come from the model's schema."""

from typing import Any

from nrgl_lightning.data.columns import Column
from nrgl_lightning.data.schema import Schema

Json = dict[str, Any]

ID = {"type": ["string", "integer"]}
LABEL = {"type": ["integer", "string", "boolean"], "description": "As in training, such as 1 or 0.", "examples": [1]}
ERROR = {"type": "object", "properties": {"error": {"type": "string"}}, "required": ["error"]}
ANSWER = {
    "type": "object",
    "properties": {
        "id": {"type": ["string", "integer", "null"]},
        "score": {"type": "number", "minimum": 0, "maximum": 1},
        "flagged": {"type": "boolean"},
        "reasons": {"type": "array", "items": {"type": "string"}, "description": "Only a flagged row has any."},
    },
    "required": ["id", "score", "flagged", "reasons"],
}
RELATED_ROWS = {"type": "array", "items": {"type": "object"}}
_CELLS: dict[str, Json] = {
    "number": {"type": ["number", "null"]},
    "boolean": {"type": ["boolean", "null"]},
    "date": {"type": ["string", "null"], "description": "Such as 2024-01-31T09:30:00."},
    "category": {"type": ["string", "integer", "null"]},
}


def content(schema: Json) -> Json:
    return {"content": {"application/json": {"schema": schema}}}


def request_bodies(schema: Schema) -> dict[str, Json]:
    """The body that each path takes by POST."""
    time = _time(schema.labels.time) if schema.labels.time else {}
    label = {"id": ID, "label": LABEL, "label_time": time, "review": {"type": "boolean"}}
    required = ["id", "label", *["label_time"] * schema.labels.need_times]
    labels = {"type": "array", "items": {"type": "object", "properties": label, "required": required}}
    return {"/score": _row(schema), "/labels": labels, "/related/{name}": RELATED_ROWS}


def _row(schema: Schema) -> Json:
    needed: Json = {}
    if schema.time and schema.needs_time:
        needed[schema.time.name] = _time(schema.time)
        needed |= {name: {"type": "string"} for name in [schema.time.time_of_day] if name}
    needed |= dict.fromkeys([*schema.entities, *(table.main_key for table in schema.related)], _CELLS["category"])
    for column in (*schema.features, *filter(None, [schema.amount])):
        needed[column.name] = _CELLS["date" if column.since else column.kind]
    return {"type": "object", "properties": {schema.id or "id": ID} | needed, "required": list(needed)}


def _time(column: Column) -> Json:
    if column.kind != "date" or column.epoch:
        return {"type": "number"}
    return {"type": "string", "examples": ["2024-01-31T09:30:00" + "Z" * (column.zone == "offset")]}
