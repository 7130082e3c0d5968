"""The options that `nrgl init` proposes for an export: guessed from its tables, and then tried on them."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from nrgl_lightning.data.summaries import source_of
from nrgl_lightning.errors import InputError, option
from nrgl_lightning.io.infer import names
from nrgl_lightning.io.infer.roles import Guess, guess_roles
from nrgl_lightning.io.infer.survey import has_labels, labels_beside, survey_folder
from nrgl_lightning.io.locations import holds_tables, is_named
from nrgl_lightning.io.related.guess import without_times
from nrgl_lightning.io.tables.folders import locate
from nrgl_lightning.io.tables.spelling import fold_name, listing, quote
from nrgl_lightning.io.tables.workspace import Workspace, workspace
from nrgl_lightning.labels import leaks
from nrgl_lightning.sampling.options import DataOptions
from nrgl_lightning.utils.values import as_list

ADDED_TO = ("drop_columns", "category_columns", "keep_columns", "missing_values")  # guesses join the user's own
LINKS = ("link_by", "parties")
MAX_READS = 8  # The data is read at most this often. Each read must get past the problem of the one before.


@dataclass
class Proposal:
    """The options of a `GraphDataModule`, with the reasons for those that were guessed."""

    given: dict[str, Any]
    guesses: dict[str, Guess] = field(default_factory=dict)
    offers: dict[str, Guess] = field(default_factory=dict)  # options that only the user can decide on
    remarks: list[str] = field(default_factory=list)
    summary: str = ""

    @property
    def options(self) -> dict[str, Any]:
        """The given options and the guessed ones."""
        return self.given | {name: guess.value for name, guess in self.guesses.items()}

    def data(self) -> DataOptions:
        """The data under these options. It is read when it is first used."""
        data = DataOptions(**self.options)
        data.need_labels = True
        return data

    def add(self, name: str, guess: Guess) -> bool:
        """Take a guess, unless the user has set that option. Tell whether the options have changed."""
        before = self.options.get(name)
        if name in ADDED_TO:
            earlier = self.guesses.get(name, Guess([], "", sure=True))
            value = list(dict.fromkeys([*(before or []), *as_list(guess.value)]))
            guess = Guess(value, f"{earlier.reason} {guess.reason}".strip(), earlier.sure and guess.sure)
        elif name in self.given:
            return False
        if guess.value != before:
            self.guesses[name] = guess
        return guess.value != before

    def drop(self, column: str, reason: str) -> None:
        """Add a column to `drop_columns`, and take back any guess that it is an entity or a code."""
        self.add("drop_columns", Guess([column], reason))
        for name in self.guesses.keys() & {"link_by", "category_columns"}:
            guess = self.guesses[name]
            self.guesses[name] = replace(guess, value=[other for other in as_list(guess.value) if other != column])


def propose(source: Any, **options: Any) -> Proposal:
    """Guess the options that are not given, and check that the data can be read and split with them.

    Args:
        source: A table, or a folder that holds one beside its label files and related tables.
        options: Any other options of a `GraphDataModule`. They are kept.
    """
    proposal = Proposal({"source": source, **options})
    has_guessed = False
    for reads_left in reversed(range(MAX_READS)):
        try:
            if not has_guessed:
                _guess(proposal)
                has_guessed = True
            _review(proposal, proposal.data())
            break
        except InputError as error:
            unsure = [option(f"data.{name}", one.value) for name, one in proposal.guesses.items() if not one.sure]
            if not (reads_left and _take_fixes(proposal, error)):
                if not unsure:
                    raise
                raise InputError(
                    f"{error}\nThese options were guessed, and yours overrule them: {', '.join(unsure)}."
                ) from None
    return proposal


def _guess(proposal: Proposal) -> None:
    data = proposal.data()
    if is_named(data.source) or not (isinstance(data.source, list) or holds_tables(data.source)):
        return
    with workspace(data.encoding) as space:
        if isinstance(data.source, str | Path) and (folder := Path(data.source).expanduser()).is_dir():
            found = survey_folder(space, folder, data)
            proposal.guesses |= {name: found[name] for name in found if name == "source" or name not in proposal.given}
        _guess_roles(proposal, space)


def _guess_roles(proposal: Proposal, space: Workspace) -> None:
    data = proposal.data()
    located = locate(data.source, data.edges)
    table = space.load(located.nodes, "nodes", [*data.node_keys(), *names.LABEL_NAMES])
    if table.num_rows == 0:
        return  # the reader says so
    is_file = isinstance(located.nodes, Path) and located.nodes.is_file()
    if is_file and data.labels is None and not has_labels(table, data):
        proposal.guesses |= labels_beside(space, located.nodes, table, data)
    label_sources = as_list(proposal.options.get("labels"))
    label_tables = [space.load(locate(source).nodes, "labels", data.node_keys()) for source in label_sources]
    edge_table = None if located.edges is None else space.load(located.edges, "edges", ends=data.ends)
    guesses = guess_roles(table, data.table_options(), label_tables, edge_table)
    has_time = data.time_column or "time_column" in guesses or table.find("time")
    if not has_time and (related := proposal.guesses.get("related")):
        proposal.guesses["related"] = replace(related, value=without_times(related.value))
    if edge_table is not None or not has_time:
        for name in LINKS:
            if guess := guesses.pop(name, None):
                reason = f"{guess.reason} Without times, linked rows fall on both sides of a random split."
                proposal.offers[name] = Guess(guess.value, reason)
    for name, guess in guesses.items():
        proposal.add(name, guess)


def _take_fixes(proposal: Proposal, error: InputError) -> bool:
    """Take the options that get past an error as unsure guesses, and tell whether any is new."""
    taken = []
    for problem in error.problems or [error]:
        for name, value in problem.fix.items():
            taken.append(proposal.add(name.removeprefix("data."), Guess(value, str(problem))))
    return any(taken)


def _review(proposal: Proposal, data: DataOptions) -> None:
    """Read and split the data, and act on what its training rows show."""
    for name, part in data.parts.items():
        if name != "test" or len(part):
            part.require_both_classes(name)
    graph = data.source_graph
    frauds = int((graph.labels == 1).sum())
    proposal.summary = f"{graph.num_nodes:,} rows, {frauds:,} labelled anomalous. The split is {data.split_kind}."
    proposal.remarks += graph.warnings
    if graph.log is not None and graph.log.reports is None:
        delay = "7d" if graph.log.clock.day else "100"
        reason = (
            "How long after its row a label becomes known. With it, earlier labels are evidence about later rows. "
            "A delay that is too short makes the backtest too good."
        )
        proposal.offers["label_delay"] = Guess(delay, reason)
    _leave_out_leaks(proposal, data)


def _leave_out_leaks(proposal: Proposal, data: DataOptions) -> None:
    """Drop the columns that follow from the label. One that is merely strong is named, and stays."""
    train = data.parts["train"]
    reasons = leaks.written_later(train)
    strong = []
    for name, is_copy in leaks.leaky_columns(train).items():
        if is_copy or names.AFTERMATH.search(names.spaced(name)):
            reasons.setdefault(name, f"{quote(name)} seems to be a copy or a consequence of the label.")
        elif name not in reasons:
            strong.append(name)
    for name in leaks.leaky_links(train):
        if "link_by" in proposal.guesses and "parties" not in proposal.guesses:
            reasons[name] = f"{quote(name)} is filled in almost only for anomalies."
        else:
            strong.append(name)
    wanted = {fold_name(name) for key in ("keep_columns", "category_columns") for name in proposal.given.get(key, ())}
    related = {column.name for column in train.graph.columns if column.table}
    # All summaries of a related table's column go with it, so one reason is enough.
    reasons = {source_of(name) if name in related else name: reason for name, reason in reasons.items()}
    strong = [name for name in strong if name not in related or source_of(name) not in reasons]
    for name, reason in reasons.items():
        if fold_name(name) in wanted:
            proposal.remarks.append(reason)
        else:
            proposal.drop(name, reason)
    if strong:
        proposal.remarks.append(
            f"Each of these alone predicts the label almost perfectly: {listing(list(map(quote, strong)))}. "
            f"If one is not known at scoring time, list it in {option('data.drop_columns')}."
        )
