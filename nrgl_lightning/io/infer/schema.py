"""Making the schema: from the tables and the options in training, and from that of training afterwards."""

from dataclasses import replace

from nrgl_lightning.data.columns import Column
from nrgl_lightning.data.schema import Schema, without_categories
from nrgl_lightning.errors import InputError, option
from nrgl_lightning.io.infer.edges import infer_edges
from nrgl_lightning.io.infer.features import infer_features
from nrgl_lightning.io.infer.jobs import Jobs
from nrgl_lightning.io.infer.labels import infer_labels, revise_labels
from nrgl_lightning.io.infer.roles import currency_column, person_column
from nrgl_lightning.io.read.sheet import among_features, emptied
from nrgl_lightning.io.tables.limits import MIN_RING_LINKS
from nrgl_lightning.io.tables.spelling import UNNAMED, fold_name, listing, quote
from nrgl_lightning.io.tables.table import TableColumn


def infer_schema(jobs: Jobs, need_labels: bool, is_split_at_random: bool) -> Schema:
    """The schema of the training tables. A column that cannot be read is left out of it, and added to the problems."""
    options = jobs.options
    table = jobs.sheets.main.table
    times = jobs.times()
    schema = Schema(  # each call claims its column. The id comes last, since it may be any that is left
        time=times.column if times else None,
        entities=jobs.entities(tuple(options.link_by)),
        parties=tuple(options.parties),
        max_links=options.max_links,
        timed=times is not None,
        is_log=times is not None and bool(options.link_by),
        split=jobs.claim("split"),
        verified=jobs.verified(),
        weight=jobs.claim("weight"),
        missing_values=options.empty_words(),
        edges=infer_edges(jobs, None, times.column.zone if times else None),
        id=jobs.id(),
    )
    schema = _with_clocks(jobs, replace(schema, reuses_ids=not schema.is_log or bool(jobs.sheets.edges)))
    schema = replace(schema, labels=infer_labels(jobs, schema, times, need_labels))
    features = without_categories(infer_features(jobs, _candidates(jobs), schema))
    amount = _amount(jobs, features, schema) if times else _number(features, options.amount_column or "amount")
    is_unlinked = not schema.entities and not jobs.sheets.edges and (times is None or is_split_at_random)
    if schema.entities and times is None and schema.max_links < MIN_RING_LINKS:
        message = (
            f"{option('data.max_links')} is {schema.max_links}, but rows without times are linked in rings. "
            f"Give {MIN_RING_LINKS} or more, or name the {option('data.time_column')}."
        )
        jobs.problems.add(InputError(message, {"data.max_links": MIN_RING_LINKS}))
    _note_jobs(jobs)
    return replace(
        schema,
        features=features,
        amount=amount,
        currency=currency_column(table, options, amount.name) if amount else None,
        person=person_column(table, options) if is_unlinked else None,
    )


def revise_schema(jobs: Jobs, trained: Schema, need_labels: bool) -> Schema:
    """The schema of training, for other tables. Only options change what it says.

    Where training had no times or label files, those of these tables are added as they would be in training.
    """
    options = jobs.options
    times = jobs.times()
    schema = replace(
        trained,
        time=times.column if times else trained.time,
        entities=jobs.entities(tuple(options.link_by) or trained.entities),
        parties=tuple(options.parties) or trained.parties,
        max_links=options.max_links if options.link_by else trained.max_links,
        timed=times is not None if trained.timed is None else trained.timed,
        split=jobs.claim("split", trained.split),
        verified=jobs.verified(),
        weight=jobs.claim("weight", trained.weight) if options.weight_column or trained.weight else None,
        missing_values=tuple(dict.fromkeys([*trained.missing_values, *options.empty_words()])),
        edges=infer_edges(jobs, trained.edges),
        id=jobs.id(),
    )
    schema = _with_clocks(jobs, schema)
    schema = replace(schema, labels=revise_labels(jobs, schema, need_labels))
    used = set(map(fold_name, schema.names()))
    if ignored := [quote(cells.name) for cells in _candidates(jobs) if fold_name(cells.name) not in used]:
        jobs.notes.append(f"Ignored, as the model was not trained with them: {listing(ignored)}.")
    _note_jobs(jobs)
    return schema


def _with_clocks(jobs: Jobs, schema: Schema) -> Schema:
    """The schema with a clock for the nodes' times and one for the edges'. Two of one kind are equal."""
    if schema.time and not schema.clock:
        schema = replace(schema, clock=jobs.clock(schema.time))
    rules = schema.edges.transfers
    if rules and rules.time_column and not rules.clock:
        rules = replace(rules, clock=jobs.clock(rules.time_column))
    return replace(schema, edges=replace(schema.edges, transfers=rules))


def _candidates(jobs: Jobs) -> list[TableColumn]:
    """The columns that could be features: those that have a name, have no job and are not dropped."""
    table = jobs.sheets.main.table
    dropped = []
    for name in jobs.options.drop_columns:
        dropped += table.by_name.get(fold_name(name), [])
        others = [*jobs.sheets.edge_sheets, *jobs.sheets.labels]
        if jobs.trained is None and not any(
            fold_name(name) in sheet.table.by_name for sheet in (jobs.sheets.main, *others)
        ):
            with jobs.problems.collect():
                table.require(name, f"Correct {option('data.drop_columns')}.")
    if dropped:
        jobs.notes.append(f"Dropped: {listing([quote(cells.name) for cells in dropped])}.")
    spare = [cells for cells in jobs.spare if cells not in dropped]
    if lost := [cells for cells in spare if UNNAMED.fullmatch(cells.name) and cells.sample]:
        jobs.notes.append(
            f"Left out for having no name: {listing([f'column {table.columns.index(c) + 1}' for c in lost])}."
        )
    return [cells for cells in spare if not UNNAMED.fullmatch(cells.name)]


def _amount(jobs: Jobs, features: tuple[Column, ...], schema: Schema) -> Column | None:
    """The named column, or else a feature of numbers that is called `amount`."""
    main = jobs.sheets.main
    for name in jobs.given("amount"):
        with jobs.problems.collect():
            cells = emptied(main.table.require_role("amount", name), among_features(schema.missing_values))
            remedy = f"Amounts are numbers. Correct it or leave it empty, or change {option('data.amount_column')}."
            return main.values(cells, Column(cells.name), remedy)[0]
        return None
    return _number(features, "amount")


def _number(features: tuple[Column, ...], name: str) -> Column | None:
    return next((one for one in features if fold_name(one.name) == fold_name(name) and one.kind == "number"), None)


def _note_jobs(jobs: Jobs) -> None:
    found = [f"{quote(cells.name)} as {job}" for cells, job in jobs.taken.items() if job.startswith("the ")]
    if found:
        jobs.notes.insert(0, f"Read {', '.join(found)}.")
