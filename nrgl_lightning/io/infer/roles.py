"""Guessing the role of each column: all roles for `nrgl init`, and the plain ones for training."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from nrgl_lightning.errors import InputError, Problems, option
from nrgl_lightning.io.infer import names
from nrgl_lightning.io.infer.amounts import currency_column, guess_amount, guess_weight
from nrgl_lightning.io.infer.entities import guess_codes, guess_entities, guess_placeholders, person_column
from nrgl_lightning.io.infer.event_times import guess_label_time, guess_time, spare_times
from nrgl_lightning.io.infer.profiles import Guess, Profile, called, profiles
from nrgl_lightning.io.infer.suggestions import guess_id, guess_label, likely_end, matching_id, named_id
from nrgl_lightning.io.table_options import TableOptions
from nrgl_lightning.io.tables.spelling import listing, quote
from nrgl_lightning.io.tables.table import Table

__all__ = ["Guess", "currency_column", "guess_roles", "person_column", "with_plain_roles"]

USUAL_NAMES = {role: role for role in ("id", "label", "time", "label_time", "amount", "split", "verified")}
USUAL_NAMES["weight"] = "sample_weight"
# `fit` takes the guesses of these roles without `init`, where they are plain.
ADOPTED = ("id", "time", "label", "label_time", "weight")


def guess_roles(
    table: Table, options: TableOptions, label_tables: Sequence[Table] = (), edge_table: Table | None = None
) -> dict[str, Guess]:
    """A guess for each option that neither `options` nor a column's usual name settles, by the option's name.

    `link_by` is guessed for any table, though only in a log do links keep to the past.
    """
    guesser = _Guesser(table, options, label_tables, edge_table, only_plain=False)
    guesser.guess_links()
    guesser.guess_features()
    if edge_table is not None:
        guesser.guess_edges(edge_table)
    return guesser.guesses


def with_plain_roles(
    table: Table,
    options: TableOptions,
    problems: Problems,
    label_tables: Sequence[Table] = (),
    edge_table: Table | None = None,
    *,
    split: str | None = None,
) -> tuple[TableOptions, list[str], list[str]]:
    """The options with the roles that are plain, then notes and warnings.

    If the table seems to be a log whose time is not plain, a question is added to `problems`, unless `split` or a
    split column says how to split it.
    """
    guesser = _Guesser(table, options, label_tables, edge_table, only_plain=True)
    guesses = guesser.guesses
    plain = {role: guess.value for role in ADOPTED if (guess := guesses.get(f"{role}_column")) and guess.sure}
    taken = [f"{_shown(value)} for the {role.replace('_', ' ')}" for role, value in plain.items()]
    notes = [f"Took {listing(taken)}, going by names and values."] if taken else []
    warnings = []
    time = guesses.get("time_column")
    if time and not time.sure:
        if split is None and "split" not in guesser.found:
            problems.add(_time_question(table, time))
    elif "time" in guesser.found and edge_table is None:
        guesser.guess_links()
        warnings = _unused(table, guesses)
    adopted: dict[str, Any] = {f"{role}_column": value for role, value in plain.items()}
    return replace(options, **adopted), notes, warnings


class _Guesser:
    """Gives the columns their roles, one role after another. Making it settles the roles that training can adopt.

    With `only_plain`, it skips the guesses that go by values alone and could not be sure.
    """

    def __init__(
        self,
        table: Table,
        options: TableOptions,
        label_tables: Sequence[Table],
        edge_table: Table | None,
        only_plain: bool,
    ) -> None:
        self.options = options
        self.only_plain = only_plain
        self.columns = profiles(table, options)
        self.guesses: dict[str, Guess] = {}
        self.found: dict[str, Profile] = {}
        overruled = [*options.drop_columns, *options.keep_columns, *options.category_columns, *options.link_by]
        self.free = [column for column in self.columns if not column.is_among(overruled)]
        for role in USUAL_NAMES:
            self._take(role, options.column_of(role))
        for role, usual in USUAL_NAMES.items():
            column = called(self.free, usual)
            if column and self._is_open(role) and not (role == "time" and column.is_time_of_day):
                self._take(role, usual)

        if self._is_open("label"):
            self._note("label", guess_label(self.free, only_plain or bool(label_tables)))
        if self._is_open("time"):
            self._note("time", guess_time(self.free, edge_table is not None or self._has_a_row_per_person()))
        self._guess_id(label_tables, edge_table)
        time, label = self.found.get("time"), self.found.get("label")
        if self._is_open("label_time") and time and label:
            self._note("label_time", guess_label_time(self.free, time, label))
        if self._is_open("weight"):
            self._note("weight", guess_weight(self.free, label))

    def guess_links(self) -> None:
        """The amount and the entities of a log. In another table, only names can suggest entities."""
        is_log = "time" in self.found
        if is_log and self._is_open("amount"):
            self._note("amount", guess_amount(self.free, self.only_plain))
        if not self.options.link_by:
            self.guesses |= guess_entities(self.free, self.only_plain or not is_log)

    def guess_features(self) -> None:
        """The codes, the times that must not be features, and the placeholders among entities."""
        guessed = self.guesses.get("link_by")
        linked = _names(guessed.value) if guessed else self.options.link_by
        entities = [column for column in self.columns if column.is_among(linked)]
        spare = spare_times(self.free, self.found["time"], self.found.get("label")) if "time" in self.found else []
        guesses = {
            "category_columns": guess_codes([column for column in self.free if column not in (*entities, *spare)]),
            "missing_values": guess_placeholders(entities),
        }
        if spare:
            reason = "As features, further times would tell the period or the label."
            guesses["drop_columns"] = Guess([column.name for column in spare], reason)
        self.guesses |= {name: guess for name, guess in guesses.items() if guess}

    def guess_edges(self, edge_table: Table) -> None:
        """The ends of the edges, and their time and amount unless the node table has taken those options."""
        for role, words in (("source", names.SOURCE_NAMES), ("target", names.TARGET_NAMES)):
            end = likely_end(edge_table.columns, words)
            if end and not self.options.column_of(role) and role not in edge_table.by_name:
                self.guesses[f"{role}_column"] = Guess(end.name, f"It is called as the {role} of an edge is.", True)
        columns = profiles(edge_table, self.options)
        named_times = [column for column in columns if column.kind == "date" or column.named(names.TIME)]
        for role, guess in (("time", guess_time(named_times, False)), ("amount", guess_amount(columns, True))):
            if guess and self._is_open(role) and role not in edge_table.by_name:
                self.guesses[f"{role}_column"] = guess

    def _guess_id(self, label_tables: Sequence[Table], edge_table: Table | None) -> None:
        if self.options.id_column:
            return
        usual = self.found.get("id") or called(self.columns, "id")
        naming = [*label_tables, *([edge_table] if edge_table and not usual else [])]
        others = [column for column in self.free if not (usual and label_tables) or named_id(column)]
        match = matching_id([*filter(None, [usual]), *others], naming) if others else None
        if match and match is not usual:
            self._note("id", Guess(match.name, "The other tables name rows by its values.", sure=True))
        elif not usual:
            self._note("id", guess_id(self.free, "time" in self.found, self.only_plain))

    def _has_a_row_per_person(self) -> bool:
        return any(named_id(column) and column.named(*names.PERSONS) and column.is_unique for column in self.columns)

    def _is_open(self, role: str) -> bool:
        return role not in self.found and not self.options.column_of(role)

    def _note(self, role: str, guess: Guess | None) -> None:
        if guess:
            self.guesses[f"{role}_column"] = guess
            self._take(role, guess.value)

    def _take(self, role: str, value: object) -> None:
        """Give a role to the columns that `value` names. Of a date and a time of day, the date stands for both."""
        for name in _names(value):
            if column := called(self.columns, name):
                self.found.setdefault(role, column)
                self.free = [other for other in self.free if other is not column]


def _time_question(table: Table, time: Guess) -> InputError:
    return InputError(
        f"{table.origin}: seems to be a log with its times in {_shown(time.value)}, and a random split would flatter "
        f"a model of it. If those are the times of the rows, use {option('data.time_column', time.value)}. "
        f"If not, name the right column there, or list it in {option('data.keep_columns')} as a feature "
        f"or in {option('data.drop_columns')}.",
        {"data.time_column": time.value},
    )


def _unused(table: Table, guesses: dict[str, Guess]) -> list[str]:
    """A warning on the entities and the amount of a log that no option names."""
    roles = {"link_by": "entities", "amount_column": "the amount"}
    unused = {name: guesses[name].value for name in roles if name in guesses}
    if not unused:
        return []
    found = " and ".join(f"{roles[name]} ({_shown(value)})" for name, value in unused.items())
    options = " ".join(option(f"data.{name}", value) for name, value in unused.items())
    return [f"{table.origin}: seems to have {found}, not used as such. Add {options}, or let `nrgl init` propose it."]


def _names(value: object) -> list[str]:
    """The names in the value of an option."""
    return [value] if isinstance(value, str) else list(value) if isinstance(value, Sequence) else []


def _shown(value: object) -> str:
    return listing(list(map(quote, _names(value))))
