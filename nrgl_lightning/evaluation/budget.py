"""What a team can check and what that costs, and the money in a row."""

import math
from dataclasses import dataclass

import numpy as np

from nrgl_lightning.data.events import NEVER
from nrgl_lightning.data.graph import Graph
from nrgl_lightning.errors import InputError, option, require
from nrgl_lightning.utils.arrays import sorted_set


@dataclass(frozen=True)
class Budget:
    """How many alerts a team checks a day, and what checking one costs, in the unit of the amounts."""

    alerts_per_day: float | None = None
    cost_per_review: float | None = None

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            require(value is None or 0 < value < math.inf, name, value, "a number above 0")

    def check(self, graph: Graph, nodes: np.ndarray) -> None:
        """Refuse rows that lack the dates or the amounts that the budget is counted in."""
        if self.alerts_per_day is not None and days_of(graph, nodes) is None:
            raise InputError(
                f"{graph.origin}: has no dates, or rows without one, so alerts cannot be counted by the day. "
                f"Leave out {option('alerts_per_day')}, or name the dates with {option('data.time_column')}."
            )
        if self.cost_per_review is not None:
            required_amounts(graph, nodes, option("cost_per_review"))


def days_of(graph: Graph, nodes: np.ndarray) -> np.ndarray | None:
    """Each row's day since 1970, in UTC. None unless all have one."""
    log = graph.log
    if log is None or not log.clock.day or (log.ticks[nodes] == NEVER).any():
        return None
    return log.ticks[nodes] // log.clock.day


def amounts_of(graph: Graph, nodes: np.ndarray) -> np.ndarray | None:
    """The size of each row's amount, or 0 for an empty cell. None unless there are amounts that add up."""
    if graph.money is None or num_currencies(graph, nodes) > 1:
        return None
    return np.nan_to_num(np.abs(graph.money[nodes]))


def required_amounts(graph: Graph, nodes: np.ndarray, needed_by: str) -> np.ndarray:
    """`amounts_of`, for an option that cannot do without."""
    amounts = amounts_of(graph, nodes)
    if amounts is not None:
        return amounts
    if (count := num_currencies(graph, nodes)) > 1:
        raise InputError(
            f"{graph.origin}: has amounts in {count} currencies, which {needed_by} cannot compare. {convert()}"
        )
    raise InputError(
        f"{graph.origin}: has no amounts, which {needed_by} needs. "
        f"Leave that out, or train with {option('data.amount_column')}."
    )


def num_currencies(graph: Graph, nodes: np.ndarray) -> int:
    """How many currencies the rows' amounts are known to be in."""
    if graph.money is None or graph.currencies is None:
        return 0
    codes = graph.currencies[nodes]
    return len(sorted_set(codes[codes >= 0]))


def convert() -> str:
    """The remedy for amounts in several currencies."""
    return f"Convert them to one in a new column, and name that column with {option('data.amount_column')}."


NO_BUDGET = Budget()
