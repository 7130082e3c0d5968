"""The rows of all node tables with their label events, and the lines on how those were read."""

from dataclasses import replace

import numpy as np

from nrgl_lightning.data.clock import show_span
from nrgl_lightning.data.dataset import Dataset
from nrgl_lightning.data.events import NEVER
from nrgl_lightning.data.graph import ANOMALY, UNLABELLED, Graph
from nrgl_lightning.data.schema import Schema
from nrgl_lightning.errors import Problems
from nrgl_lightning.io.cells.labels import count_words, describe_words
from nrgl_lightning.io.read.cautions import undated_labels, without_label_times
from nrgl_lightning.io.read.events import EventReader
from nrgl_lightning.io.read.sheets import Sheets
from nrgl_lightning.io.read.stack import Stack


def with_labels(rows: Graph, stack: Stack, sheets: Sheets, problems: Problems) -> Dataset:
    """The data set of `rows`, with the events of the label column and of the label files."""
    schema = stack.schema
    main = stack.parts[0]
    labels, own_ticks, verified = stack.labels()
    reader = EventReader(schema, rows.ids, stack.of_nodes(stack.ticks))
    reader.add_column(labels, own_ticks, has_files=bool(sheets.labels or sheets.other_ids))
    if cells := main.sheet.find(schema.labels.column):
        counts = count_words(*main.sheet.words(cells))
        reader.notes.append(f"Labels: {describe_words(counts, schema.labels.words, schema.labels.blank)}.")
    for sheet, layout in zip(sheets.labels, schema.labels.files, strict=False):
        with problems.collect():
            reader.add_file(sheet, layout)

    events = reader.events()
    dataset = Dataset(rows, events, schema)
    is_undated = np.bincount(events.rows[events.rank > 0], minlength=rows.num_nodes) == 0
    for number, part in enumerate(stack.parts):
        if not part.labels.has_times and rows.log is not None:
            with problems.collect():
                undated = part.labels.labels[is_undated[stack.node[stack.part == number]]]
                reader.warnings += without_label_times(part.origin, undated, schema)
    if verified is not None:  # a label file may since have changed the label that was verified
        verified = verified & ((labels == dataset.labels) | ((labels < UNLABELLED) & (dataset.labels != ANOMALY)))
    notes = [*rows.notes, *reader.notes, *_describe_timing(schema)]
    warnings = [*rows.warnings, *reader.warnings, *_never_known(dataset)]
    return replace(dataset, rows=replace(rows, verified=verified, notes=tuple(notes), warnings=tuple(warnings)))


def _describe_timing(schema: Schema) -> list[str]:
    labels = schema.labels
    lines = []
    if labels.blank == "unreported":
        lines.append("A row without a label is not reported so far, and no false alarms are assumed.")
    if labels.are_evidence and schema.clock is not None:
        ways = ["from its own time"] if labels.are_dated else []
        ways += [] if labels.delay is None else [f"{show_span(labels.delay, schema.clock)} after its row"]
        lines.append(f"A label is known {', or else '.join(ways)}.")
    return lines


def _never_known(dataset: Dataset) -> list[str]:
    """A line on the labels that would be evidence if they had a time."""
    labels = dataset.schema.labels
    if not labels.are_evidence or dataset.rows.log is None:
        return []
    count = np.count_nonzero(labels.is_read(dataset.labels) & (dataset.known_from == NEVER))
    return [undated_labels(dataset.rows.origin, int(count), labels.delay)] if count else []
