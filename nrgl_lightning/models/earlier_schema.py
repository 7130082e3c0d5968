"""The schema of a checkpoint of format 1 or 2, which kept its reading rules in its options and beside its inputs."""

from dataclasses import fields, replace
from typing import Any

from nrgl_lightning.data.columns import Column
from nrgl_lightning.data.events import Clock
from nrgl_lightning.data.graph import ANOMALY, NORMAL
from nrgl_lightning.data.inputs import Inputs
from nrgl_lightning.data.schema import EdgeSchema, LabelSchema, LabelWords, Schema, without_categories
from nrgl_lightning.data.text import fold_name
from nrgl_lightning.data.transfers import TransferRules
from nrgl_lightning.io.infer.label_words import given_words
from nrgl_lightning.io.options import SourceOptions
from nrgl_lightning.utils.values import revived


def inputs_of(stored: dict[str, Any]) -> Inputs:
    """The model's inputs, from what was stored as its schema."""
    return revived(Inputs, {field.name: stored[field.name] for field in fields(Inputs) if field.name in stored})


def schema_of(stored: dict[str, Any], settings: dict[str, Any]) -> Schema:
    """The schema that reads tables as those formats did, from what was stored as theirs and from the data's options."""
    options = SourceOptions.among(settings)
    inputs = inputs_of(stored)
    time, amount, label_time = (
        revived(Column, stored.get(f"{role}_column")) for role in ("time", "amount", "label_time")
    )
    clock = revived(Clock, stored.get("clock"))
    features = [column.name for column in inputs.columns]

    def name(role: str) -> str | None:
        others = [*(options.link_by if role == "id" else options.drop_columns), *options.keep_columns, *features]
        return options.column_of(role) or (None if role in map(fold_name, others) else role)

    labels = LabelSchema(
        column=name("label"),
        words=_words(given_words(options), stored.get("confirmed_only", False)),
        blank="unreported" if stored.get("confirmed_only") else "unknown",
        time=label_time,
        are_dated=label_time is not None,
        delay=stored.get("delay"),
        silent=stored.get("silent", False),
    )
    if labels.delay is not None and label_time is None and time and (usual := name("label_time")):
        labels = replace(labels, time=replace(time, name=usual, whole_days=time.kind == "date"))
    return Schema(
        features=without_categories(tuple(map(_with_storage, inputs.columns))),
        relations=inputs.relations,
        id=name("id"),
        time=time,
        clock=clock,
        entities=tuple(options.link_by),
        parties=tuple(options.parties),
        max_links=options.max_links,
        timed=stored.get("timed"),
        is_log=stored.get("is_log", False),
        amount=amount,
        split=name("split"),
        labels=labels,
        edges=EdgeSchema(
            *options.ends, options.relation_column or "relation", revived(TransferRules, stored.get("transfers"))
        ),
    )


def _with_storage(column: Column) -> Column:
    """Format 1 kept no reading rules. With this one, durations in Parquet are read as the integers that it saw."""
    return replace(column, stored_as="typed") if column.kind == "number" and not column.stored_as else column


def _words(named: LabelWords, confirmed_only: bool) -> LabelWords:
    """Beside one named class, any other word was the other class. Beside a named anomaly, that included `none`."""
    if bool(named.anomaly) == bool(named.normal):
        return named
    if named.normal:
        return replace(named, other=ANOMALY)
    return replace(named, other=NORMAL, normal=() if confirmed_only or "none" in named.unknown else ("none",))
