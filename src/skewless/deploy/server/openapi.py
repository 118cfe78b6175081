"""The OpenAPI document of a server, made from its model's columns and labels."""

from typing import Any, TypeAlias

import skewless
from skewless.data.schema import TableSchema
from skewless.deploy.server.scorer import Scorer

Json: TypeAlias = dict[str, Any]

MOST_REASONS = 100

_TEXT = {"type": "string"}
_NUMBER = {"type": "number"}
_ERROR = {
    "type": "object",
    "required": ["error", "column", "row"],
    "properties": {
        "error": _TEXT | {"description": "The cause, and what to do."},
        "column": {"type": ["string", "null"]},
        "row": {"type": ["integer", "null"], "description": "Counted from 1."},
    },
}
_PAGES = {
    "/health": ("Whether the server is up", "application/json"),
    "/info": ("The model, with its held-out figures", "application/json"),
    "/check": ("How recent rows differ from the training rows", "application/json"),
    "/metrics": ("Metrics for Prometheus", "text/plain"),
}


def openapi_document(scorer: Scorer, max_bytes: int, *, has_token: bool) -> Json:
    """Describe every route."""
    model = scorer.model
    unauthorised = {"401": _response("The token is missing or wrong.", _ref("Error"))}
    refusals = unauthorised if has_token else {}
    paths: Json = {"/predict": {"post": _predict(scorer, max_bytes, refusals)}}
    for path, (summary, media_type) in _PAGES.items():
        responses = {"200": {"description": f"{summary}.", "content": {media_type: {}}}}
        paths[path] = {"get": {"summary": summary, "responses": responses | refusals}}
    paths["/health"]["get"]["security"] = []
    schemas = {
        "Row": _row(model.schema, scorer.columns),
        "Answer": _answer(model.schema),
        "Error": _ERROR,
    }
    schemes = {"token": {"type": "http", "scheme": "bearer"}} if has_token else {}
    return {
        "openapi": "3.1.0",
        "info": {"title": model.title, "version": skewless.__version__},
        "paths": paths,
        "components": {"schemas": schemas, "securitySchemes": schemes},
        "security": [{name: []} for name in schemes],
    }


def _predict(scorer: Scorer, max_bytes: int, refusals: Json) -> Json:
    why = {
        "name": "why",
        "in": "query",
        "description": "Give up to this many reasons for each label that is flagged.",
        "schema": {"type": "integer", "minimum": 1, "maximum": MOST_REASONS},
    }
    body = _body(scorer)
    too_large = {"description": f"The body has over {max_bytes:,} bytes."}
    return {
        "summary": "Predict one row, or a list of rows",
        "operationId": "predict",
        "parameters": [why],
        "requestBody": {"required": True, "content": {"application/json": {"schema": body}}},
        "responses": {
            "200": _response("An answer for each row, in the same shape.", _one_or_list("Answer")),
            "413": too_large,
            "422": _response("The body or one of its rows cannot be read.", _ref("Error")),
            **refusals,
        },
    }


def _body(scorer: Scorer) -> Json:
    """Describe the rows alone, or the object that has them beside what came before."""
    schema, rows = scorer.model.schema, _one_or_list("Row")
    parts = {"rows": rows}
    if history := scorer.history:
        parts["history"] = {"type": "array", "items": _row(schema, history.columns)}
        tables = {
            name: {"type": "array", "items": {"type": "object", "required": columns}}
            for name, columns in history.related.items()
        }
        parts["related"] = {"type": "object", "properties": tables, "additionalProperties": False}
    if scorer.past_alerts:
        alert = _row(schema, scorer.past_alerts.columns)
        alert["properties"]["labels"] = _labels(schema)
        alert["required"].append("labels")
        parts["past_alerts"] = {"type": "array", "items": alert}
    whole = {
        "type": "object",
        "required": ["rows", "past_alerts"] if scorer.past_alerts else ["rows"],
        "properties": {name: parts[name] for name in ["rows", *scorer.parts]},
        "additionalProperties": False,
    }
    if scorer.past_alerts:
        return whole
    return {"anyOf": [*rows["anyOf"], whole]} if scorer.parts else rows


def _row(schema: TableSchema, names: list[str]) -> Json:
    """Describe an object with some columns. Those that were cut from a list or object are one."""
    kinds = dict(schema.kinds)
    if schema.time_column and schema.time_type:
        kinds[schema.time_column] = schema.time_type.kind
    columns = {name: _cell(kinds.get(name)) for name in names}
    nesting = schema.layout.nesting
    for name in reversed(nesting.columns):  # inner ones first, since an object may hold a list
        parts = nesting.parts(name)
        if name in nesting.records:
            keys = [key for key in nesting.records[name] if f"{name}.{key}" in columns]
            if keys:
                fields = {key: columns.pop(f"{name}.{key}") for key in keys}
                columns[name] = {"type": ["object", "null"], "properties": fields}
        elif [columns.pop(part) for part in parts if part in columns]:
            columns[name] = {"type": ["array", "null"], "items": _TEXT}
            if name in nesting.vectors:
                columns[name] |= {"items": _cell("number")}
                columns[name] |= {"minItems": len(parts), "maxItems": len(parts)}
    return {
        "type": "object",
        "description": "null is a missing value. Other keys are ignored.",
        "required": list(columns),
        "properties": columns,
    }


def _cell(kind: str | None) -> Json:
    """Describe a value of a column. One that is not learnt from, such as an entity, has no kind."""
    if kind is None or kind == "category":
        return {"type": ["string", "number", "boolean", "null"]}
    cell = {"type": ["number" if kind == "number" else "string", "null"], "description": kind}
    return cell | {"examples": ["2024-01-31 09:30:00"]} if kind == "date" else cell


def _labels(schema: TableSchema) -> Json:
    return {"type": "array", "items": _TEXT | {"enum": schema.codec.values}}


def _answer(schema: TableSchema) -> Json:
    names = schema.codec.values
    reasons = {"text": _TEXT, "reasons": {"type": "array", "items": {"type": "object"}}}
    return {
        "type": "object",
        "required": ["labels", "scores"],
        "properties": {
            "labels": _labels(schema),
            "scores": {
                "type": "object",
                "required": names,
                "properties": dict.fromkeys(names, _NUMBER),
            },
            "why": {
                "type": "object",
                "description": "The reasons for each of the labels, if they were asked for.",
                "additionalProperties": {"type": "object", "properties": reasons},
            },
            "notes": {"type": "array", "description": "What reading assumed.", "items": _TEXT},
        },
    }


def _ref(name: str) -> Json:
    return {"$ref": f"#/components/schemas/{name}"}


def _one_or_list(name: str) -> Json:
    return {"anyOf": [_ref(name), {"type": "array", "items": _ref(name)}]}


def _response(description: str, schema: Json) -> Json:
    return {"description": description, "content": {"application/json": {"schema": schema}}}
