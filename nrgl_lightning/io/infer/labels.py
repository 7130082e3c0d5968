"""What the labels mean: their words, their times, and what it says if a row has none."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from nrgl_lightning.data.clock import parse_delay
from nrgl_lightning.data.columns import Column
from nrgl_lightning.data.events import NEVER, Clock
from nrgl_lightning.data.graph import ANOMALY, NORMAL, UNLABELLED
from nrgl_lightning.data.schema import LabelFile, LabelSchema, LabelWords, Schema
from nrgl_lightning.errors import InputError, option
from nrgl_lightning.io.cells.days import with_days
from nrgl_lightning.io.cells.labels import count_words, meanings_of
from nrgl_lightning.io.cells.offsets import with_zone
from nrgl_lightning.io.cells.times import Times
from nrgl_lightning.io.infer.blanks import Tally, infer_blank
from nrgl_lightning.io.infer.event_times import as_dates
from nrgl_lightning.io.infer.jobs import Jobs
from nrgl_lightning.io.infer.label_files import label_columns
from nrgl_lightning.io.infer.label_words import (
    complete_words,
    given_words,
    require_meanings,
    require_named,
    require_some_normal,
)
from nrgl_lightning.io.infer.profiles import Profile
from nrgl_lightning.io.read.ids import NO_NODE, find_nodes
from nrgl_lightning.io.read.labels import is_instant, read_label_times
from nrgl_lightning.io.read.nodes import no_time, way_out
from nrgl_lightning.io.read.sheet import Sheet
from nrgl_lightning.io.tables.spelling import quote
from nrgl_lightning.io.tables.table import TableColumn

NEARLY_ALL = 0.95


@dataclass(frozen=True)
class _Source:
    """The node table or a label file, with whichever of these columns it has."""

    sheet: Sheet
    ids: TableColumn | None  # None for the node table
    labels: TableColumn | None
    times: TableColumn | None


def infer_labels(jobs: Jobs, schema: Schema, times: Times | None, needed: bool) -> LabelSchema:
    """The labels' schema in training, for rows with these `times`. If they are `needed`, there must be some."""
    labels = LabelSchema(jobs.label(needed), given_words(jobs.options), files=_layouts(jobs, schema, ()))
    time_name = jobs.claim("label_time")
    with jobs.problems.collect():
        labels = replace(labels, delay=_delay(jobs, schema))
    try:
        sources = _sources(jobs, labels, time_name)
        labels = replace(labels, words=_words(sources, labels.words, needed))
        labels = replace(labels, time=_time(jobs, sources, times, time_name, schema.clock))
        tally = _tally(sources, replace(schema, labels=labels), times)
        if tally.dated_frauds and tally.instant_frauds >= NEARLY_ALL * tally.dated_frauds:
            _require_delay(jobs, sources, schema)
            labels = replace(labels, skips_instant=True)
            tally = Tally(tally.frauds, tally.normals, tally.blanks)
        is_log = schema.time is not None and not jobs.sheets.edges
        blank = jobs.options.blank() or infer_blank(tally, is_log, jobs.sheets.main.table.origin)
    except InputError as error:
        jobs.problems.add(error)
        return LabelSchema(column=None)
    are_dated = tally.most_frauds_dated or (tally.dated > 0 and labels.delay is None)
    labels = replace(labels, blank=blank, are_dated=are_dated, silent=blank == "unreported" and tally.most_frauds_dated)
    if schema.is_log and not labels.are_evidence:
        example = "7d" if schema.clock and schema.clock.day else 100
        jobs.notes.append(
            "Past labels are not used as evidence, since nothing says when they became known. With a column "
            f"'label_time', or a delay such as {option('data.label_delay', example)}, each row would see the "
            f"known frauds of its {quote(schema.entities[0])}, which is often the strongest sign."
        )
    return labels if labels.are_evidence else replace(labels, time=None)


def revise_labels(jobs: Jobs, schema: Schema, needed: bool) -> LabelSchema:
    """The labels' schema of training, with what the options change and the layouts of these label files."""
    known = schema.labels
    options = jobs.options
    labels = replace(
        known,
        column=jobs.label(needed),
        words=given_words(options, known.words),
        blank=options.blank() or known.blank,
        files=_layouts(jobs, schema, known.files),
    )
    if known.time and (name := jobs.claim("label_time", known.time.name)):
        labels = replace(labels, time=replace(known.time, name=name))
    if options.label_delay is not None and not known.are_evidence:
        jobs.warnings.append(f"The model does not read past labels, so {option('data.label_delay')} has no effect.")
    elif options.label_delay is not None and schema.clock:
        with jobs.problems.collect():
            labels = replace(labels, delay=parse_delay(options.label_delay, schema.clock))
    return labels


def _layouts(jobs: Jobs, schema: Schema, known: tuple[LabelFile, ...]) -> tuple[LabelFile, ...]:
    """The columns of each label file. One that has the id, label and time of a file of training is read as that was."""
    main = jobs.sheets.main
    layouts = []
    for sheet in jobs.sheets.labels:
        with jobs.problems.collect():
            same = [one for one in known if all(map(sheet.find, vars(one).values()))]
            if same:
                layouts.append(same[0])
            elif cells := main.find(schema.id):
                words = {word for column in sheet.table.columns for word in (column.name, *column.sample)}
                ids = jobs.sheets.ids_among(words, schema.id)
                names = label_columns(
                    sheet.table, jobs.options, cells.name, schema.time.name if schema.time else None, ids, main.table
                )
                layouts.append(LabelFile(*names))
    return tuple(layouts)


def _delay(jobs: Jobs, schema: Schema) -> int | None:
    if jobs.options.label_delay is None:
        return None
    if schema.clock is None:
        raise no_time(jobs.sheets.main, f"{option('data.label_delay')} counts from the time of each row")
    return parse_delay(jobs.options.label_delay, schema.clock)


def _sources(jobs: Jobs, labels: LabelSchema, time_name: str | None) -> list[_Source]:
    main = jobs.sheets.main
    sources = [_Source(main, None, main.find(labels.column), main.find(time_name))]
    if len(labels.files) == len(jobs.sheets.labels):  # else a file's problem has been reported
        files = zip(jobs.sheets.labels, labels.files, strict=True)
        sources += [_Source(sheet, *map(sheet.find, vars(layout).values())) for sheet, layout in files]
    return sources


def _words(sources: list[_Source], given: LabelWords, needed: bool) -> LabelWords:
    """The words of all label columns together."""
    columns = {source.labels: source.sheet.words(source.labels) for source in sources if source.labels}
    if not columns:
        return given
    total: Counter[str] = Counter()
    for texts, codes in columns.values():
        total.update(count_words(texts, codes))
    if sources[0].labels is None:
        total[""] += max(sources[0].sheet.table.num_rows - total.total(), 0)  # the rows that no file names
    counts = dict((+total).most_common())
    first = next(iter(columns))
    where = f"{first.table.origin}, column {quote(first.name)}"
    require_named(counts, given, where)
    words = complete_words(counts, given)
    for cells, (texts, codes) in columns.items():
        require_meanings(counts, meanings_of(texts, words)[codes], words, cells.error)
    if needed and len(sources) == 1:
        require_some_normal(counts, words, where)
    return words


def _time(
    jobs: Jobs, sources: list[_Source], times: Times | None, name: str | None, clock: Clock | None
) -> Column | None:
    """The rules of the labels' times. Where their own cells leave those open, they are those of the rows' times."""
    filled = [(source.sheet, source.times) for source in sources if source.times and source.times.sample]
    main = jobs.sheets.main
    if times is None:
        jobs.notes += [
            f"{quote(cells.name)} is not used, since the rows have no times."
            for sheet, cells in filled
            if sheet is main
        ]
        return None
    offsets = main.offsets(times.cells, times.column, times.values)
    has_hours = times.dates and not with_days(times.column, times.values, offsets).whole_days
    column = replace(times.column, name=name or "label_time", time_of_day=None, whole_days=has_hours)
    written = as_dates(Profile(filled[0][1], jobs.options)) if filled else None
    if written and clock and clock.day and written.epoch != clock.epoch:  # as with dates beside times since 1970
        column = replace(written, name=column.name, zone=column.zone, whole_days=has_hours or not times.dates)
    for sheet, cells in filled:
        remedy, fix = way_out(cells, "label_time")
        remedy = f"It must be a {column.kind}, as in {quote(times.column.name)}. {remedy}"
        read = sheet.times(cells, replace(column, zone=None), remedy, fix if sheet is main else None)
        found = replace(read.column, zone=column.zone)
        column = (sheet.with_days_and_zone if column.whole_days else with_zone)(cells, found, read.values)
    return column if name or jobs.sheets.labels else None


def _tally(sources: list[_Source], schema: Schema, times: Times | None) -> Tally:
    """Count each row of the node table once. One that any source calls a fraud is a fraud here."""
    main = sources[0].sheet
    count = main.table.num_rows
    has = {label: np.zeros(count, bool) for label in (ANOMALY, NORMAL, UNLABELLED)}
    dated, dated_frauds, instant = np.zeros((3, count), bool)
    id_cells = main.find(schema.id)
    for source in sources[sources[0].labels is None :]:
        sheet = source.sheet
        labels = np.full(sheet.table.num_rows, ANOMALY)
        if source.labels:
            texts, codes = sheet.words(source.labels)
            labels = meanings_of(texts, schema.labels.words)[codes]
        nodes = find_nodes(sheet, source.ids, main.ids(id_cells)) if source.ids and id_cells else np.arange(count)
        for label, marks in has.items():
            marks[nodes[(labels == label) & (nodes != NO_NODE)]] = True
        if source.times and schema.labels.time and schema.clock and times:
            ticks = read_label_times(sheet, source.times, schema)
            row_ticks = times.ticks(schema.clock)[nodes]
            is_dated = (ticks != NEVER) & (nodes != NO_NODE) & (labels >= NORMAL)
            dated[nodes[is_dated]] = True
            dated_frauds[nodes[is_dated & (labels == ANOMALY)]] = True
            instant[nodes[is_dated & (labels == ANOMALY) & is_instant(ticks, row_ticks, schema)]] = True
    blank = ~np.any(list(has.values()), 0) & (len(sources) > 1 or sources[0].labels is not None)
    counted = (has[ANOMALY], has[NORMAL] & ~has[ANOMALY], blank, dated, dated_frauds, instant)
    return Tally(*(int(marks.sum()) for marks in counted))


def _require_delay(jobs: Jobs, sources: list[_Source], schema: Schema) -> None:
    """Labels that are dated at their rows would be evidence at once, so only a stated delay can date them."""
    cells = next(source.times for source in sources if source.times and source.times.sample)
    where = f"{cells.table.origin}, column {quote(cells.name)}"
    if jobs.options.label_delay is not None:
        jobs.notes.append(f"{where}: repeats the rows' own times, so {option('data.label_delay')} dates those labels.")
        return
    usual, none = ("30d", "0s") if schema.clock and schema.clock.day else ("100", "0")
    raise InputError(
        f"{where}: dates the frauds at their own events, as if each were known at once. A backtest on that would be "
        f"far too good. Say how long labels really take, as in {option('data.label_delay', usual)}, "
        f"or {option('data.label_delay', none)} if they take no time.",
        {"data.drop_columns": [cells.name]} if cells.table is jobs.sheets.main.table else {"data.label_delay": usual},
    )
