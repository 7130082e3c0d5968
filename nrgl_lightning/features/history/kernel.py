"""The one loop that reads and writes the histories of entities, for a whole log and for a single record.

A *record* is what is remembered of one entity or pair: a fixed number of int64 *cells* in one flat `memory`. A cell
holds a tick, or a sum that decays with time scale τ:

    S(t) = Σ_i v_i · exp(−(t − t_i) / τ)

Sums are kept in fixed point. Adding them is then exact, so the order of steps with equal ticks changes no bit.

Every constant that is compiled in stands in this file, since numba's cache watches no other.
"""

import math
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.extending import intrinsic

from nrgl_lightning.utils.compiled import compiled

ONE = 2.0**28  # fixed point: finer than float32 near 1, with room for sums of 3e10
NO_TICK = np.iinfo(np.int64).min
NO_RECORD = -1
LOOKAHEAD = 4  # Records are fetched this many steps ahead, which take longer than a fetch from main memory.
CELLS_PER_CACHE_LINE = 8
MIN_LEVEL = 2.0**-10  # a ratio to a smaller usual amount is one to zero, and so unknown
MAX_LEVEL = 30.0  # 5e12 amount units; the bound keeps sums of squares inside int64
# Levels start from this variance, with the weight of one event, so a short history gives no huge z-score.
PRIOR_VARIANCE = 0.25
PRIOR_REPORTS = 1.0  # a share is shrunk as if one more event were known to be normal
USUAL_Z_SCORE = 1.5  # an amount counts as unusual from here, and in full one deviation higher
MIN_WEIGHT = ONE / 2**10  # a mean over less than this would show the rounding of its sums
FRAUD_FROM = 0.5  # a fractional report dates the latest fraud if fraud is the likelier class

# The columns of `steps`. From RECORDS on stand the places in `memory` of the records that the step touches.
# REPORT_TICK differs from TICK only in a withdrawal, where it is the tick of the report that is taken back.
TICK, KIND, EVENT_TICK, REPORT_TICK, ROW, RECORDS = range(6)
# The columns of `values`. From NUMBERS on stand the event's other numbers that have a history.
AMOUNT, LABEL, NUMBERS = range(3)
# The cells that every record starts with: the ticks to which its sums of events and of reports are decayed.
EVENT_CLOCK, REPORT_CLOCK, CLOCKS = range(3)


class Kind(IntEnum):
    """What a step does."""

    QUERY = 0  # reads an event's features
    EVENT = 1  # reads them, and adds the event
    WITHDRAWAL = 2  # takes a label back
    REPORT = 3  # adds a label


class Holds(IntEnum):
    """What a cell holds. A *level* is asinh(amount / unit): a logarithm that allows for refunds and zeros."""

    FIRST_EVENT = 0
    EVENTS = 1
    AMOUNTS = 2  # events that have an amount
    LEVELS = 3
    SQUARED_LEVELS = 4
    # Sums of one of the events' own features, as it was when each took place.
    FEATURE = 5
    LOG_FEATURE = 6
    UNKNOWN_FEATURE = 7
    HIGH_FEATURE = 8
    # From here on, reports write the cell.
    REPORTS = 9
    FRAUDS = 10
    FRAUD_AMOUNTS = 11
    FRAUD_LEVELS = 12
    LAST_FRAUD = 13
    LAST_NORMAL = 14
    FIRST_FRAUD = 15  # of the latest run of frauds, which ends when one time scale passes with none reported
    FRAUD_REPORTED = 16  # when the latest fraud was reported; it stands right after FIRST_FRAUD


class Reads(IntEnum):
    """How a feature is made from the cells a, b and c of a record."""

    HABIT = 0  # (a + 1/2) / (b + 1), where b is of another record: how often an entity has had this value
    RISK = 1  # a / b, drawn towards the usual share of frauds
    SINCE = 2  # min(t − a, τ)
    SUM = 3  # a
    MEAN = 4  # a / b
    SHARE = 5  # a / (b + PRIOR_REPORTS), at most 1: where only frauds are reported, they come after their events
    TYPICAL_AMOUNT = 6  # the amount whose level is a / b
    AMOUNT_RATIO = 7  # this amount over that one
    Z_SCORE = 8  # of this level, among levels with mean a / b and mean square c / b
    RATE = 9  # a · τ / (t − b + τ): events in one time scale, on average since the first


CELL = np.dtype([("holds", "i8"), ("scale", "f8"), ("feature", "i8"), ("value", "i8")])
READING = np.dtype(
    [*((name, "i8") for name in ("reads", "record", "among", "clock", "value")), ("scale", "f8"), ("cells", "i8", (3,))]
)


Keys = tuple[int, int]  # the range of keys whose records are written


class Program(NamedTuple):
    """What the kernel keeps and reads, for K records that a step writes and F features."""

    cells: np.ndarray  # CELL [K, widest record]
    widths: np.ndarray  # int64 [K]
    readings: np.ndarray  # READING [F]
    summed: np.ndarray  # int64: the features that some cell sums
    units: np.ndarray  # float64: the unit of the levels of each column of `values`
    usual_share: float  # of frauds
    usual_delay: int  # a report that took longer than this has already decayed by the excess
    ticks_per_unit: int
    silent: bool


@compiled
def sweep(program: Program, memory: np.ndarray, steps: np.ndarray, values: np.ndarray, out: np.ndarray) -> None:
    """Take steps in the order of their ticks. All steps of a tick read before any of them writes.

    Args:
        program: What to keep and read.
        memory: Int64 records, which are changed in place. They hold no step of these ticks or later ones.
        steps: Int64 [S, RECORDS + records], sorted by tick.
        values: Float64 [S, NUMBERS + numbers]: the amount of each step's event, the label of a report, and the numbers.
        out: Float32 [rows, F]. A query or an event writes its features to its ROW.
    """
    keys = (0, len(program.widths))
    start = 0
    while start < len(steps):
        stop = start
        while stop < len(steps) and steps[stop, TICK] == steps[start, TICK]:
            _fetch(program, memory, steps[min(stop + LOOKAHEAD, len(steps) - 1)])
            if steps[stop, KIND] <= Kind.EVENT.value:
                _read(program, memory, steps[stop], values[stop], out[steps[stop, ROW]])
            stop += 1
        for index in range(start, stop):
            step = steps[index]
            if step[KIND] == Kind.EVENT.value:
                _write_event(program, keys, memory, step, values[index], out[step[ROW]])
            if step[KIND] > Kind.EVENT.value or (step[KIND] == Kind.EVENT.value and program.silent):
                _write_report(program, keys, memory, step, values[index, AMOUNT], values[index, LABEL])
        start = stop


@compiled
def replay(
    program: Program,
    sorts: np.ndarray,
    offsets: np.ndarray,
    cells: np.ndarray,
    steps: np.ndarray,
    values: np.ndarray,
    owners: np.ndarray,
    stops: np.ndarray,
) -> np.ndarray:
    """The cells that single records hold after some of their own steps.

    Events and reports write different cells, so a record's steps of each sort are a *stream* that stands alone.

    Args:
        program: What to keep.
        sorts: Int64 [G]: for each stream, twice its record's key, plus 1 if it is of reports.
        offsets: Int64 [G]: its first step.
        cells: Int64 [G, widest record]: what each record held before that step. They are changed in place.
        steps: Int64 [S, RECORDS or more]: the steps of all streams, each stream's in the order of their ticks.
        values: Float64 [S, …]: as for `sweep`, and then the features that are `program.summed`.
        owners: Int64 [Q], rising: the streams whose cells are wanted.
        stops: Int64 [Q], rising: for each of those, the step before which they are wanted.
    """
    out = np.empty((len(owners), cells.shape[1]), np.int64)
    step = np.zeros(RECORDS + len(program.widths) + len(program.readings), np.int64)  # each record is at place 0
    features = np.zeros(len(program.readings), np.float32)
    index = 0
    for place, stream in enumerate(owners):
        own = (sorts[stream] // 2, sorts[stream] // 2 + 1)
        index = max(index, offsets[stream])
        while index < stops[place]:
            for column in range(RECORDS):
                step[column] = steps[index, column]
            if step[KIND] != Kind.QUERY.value and sorts[stream] % 2:
                _write_report(program, own, cells[stream], step, values[index, AMOUNT], values[index, LABEL])
            elif step[KIND] != Kind.QUERY.value:
                for column, feature in enumerate(program.summed):
                    features[feature] = values[index, len(program.units) + column]
                _write_event(program, own, cells[stream], step, values[index], features)
            index += 1
        for column in range(cells.shape[1]):
            out[place, column] = cells[stream, column]
    return out


@intrinsic
def _prefetch(_context: Any, _address: Any) -> Any:
    """Ask the processor to cache an address. It is only a hint, so no address is wrong."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        pointer = builder.inttoptr(arguments[0], ir.IntType(8).as_pointer())
        flags = [ir.IntType(32)(flag) for flag in (1, 3, 1)]  # for writing, in every cache, as data
        kind = ir.FunctionType(ir.VoidType(), [each.type for each in (pointer, *flags)])
        builder.call(builder.module.declare_intrinsic("llvm.prefetch", [pointer.type], kind), [pointer, *flags])

    return types.void(types.intp), generate


@njit(error_model="numpy")
def _fetch(program: Program, memory: np.ndarray, step: np.ndarray) -> None:
    """Start to load a step's records. Otherwise each event costs more once the records outgrow the cache."""
    for key in range(len(program.widths)):
        for cell in range(0, program.widths[key] + CELLS_PER_CACHE_LINE - 1, CELLS_PER_CACHE_LINE):
            address = np.intp(memory.ctypes.data) + (step[RECORDS + key] + cell) * memory.itemsize
            _prefetch(address)


@njit(error_model="numpy")
def _level(amount: float, unit: float) -> float:
    level = math.asinh(amount / unit)
    return math.copysign(MAX_LEVEL, level) if abs(level) > MAX_LEVEL else level


@njit(error_model="numpy", inline="always")
def _own_level(program: Program, values: np.ndarray, column: int, amount_level: float) -> float:
    return amount_level if column == AMOUNT else _level(values[column], program.units[column])


@njit(error_model="numpy")
def _decay(tick: int, since: int, scale: float) -> float:
    return 1.0 if since == NO_TICK else math.exp((since - tick) / scale)


@njit(error_model="numpy")
def _add(total: int, decay: float, value: float) -> int:
    """A fixed-point sum after it has decayed and taken in `value`. NaN adds nothing."""
    if decay < 1.0:
        total = int(np.rint(total * decay))
    return total if math.isnan(value) else total + int(np.rint(value * ONE))


@njit(error_model="numpy")
def _read(program: Program, memory: np.ndarray, step: np.ndarray, values: np.ndarray, features: np.ndarray) -> None:
    tick = step[TICK]
    level = _level(values[AMOUNT], program.units[AMOUNT])
    for index in range(len(program.readings)):
        reading = program.readings[index]
        reads = reading.reads
        record = step[RECORDS + reading.record]
        value = math.nan
        if record != NO_RECORD:
            first = memory[record + reading.cells[0]]
            second = memory[step[RECORDS + reading.among] + reading.cells[1]]
            if reads == Reads.SINCE.value:
                if first != NO_TICK:
                    value = min(float(tick - first), reading.scale) / program.ticks_per_unit
            elif reads == Reads.SUM.value:
                value = 0.0
                if first > 0:
                    value = first / ONE * _decay(tick, memory[record + reading.clock], reading.scale)
            elif reads == Reads.RATE.value:
                value = first / ONE * reading.scale / (tick - second + reading.scale) if first > 0 else 0.0
            elif reads == Reads.HABIT.value:
                value = (first / ONE + 1 / 2) / (second / ONE + 1)
            elif reads == Reads.RISK.value:
                weight = _decay(tick, memory[record + reading.clock], reading.scale) / ONE
                root = math.sqrt(program.usual_share)  # the rarer fraud is, the more labels it takes to leave that
                value = min((max(first, 0) * weight + root) / (second * weight + 1 / root), 1.0)
            elif second > MIN_WEIGHT:
                mean = first / second
                if reads == Reads.MEAN.value:
                    value = mean
                elif reads == Reads.SHARE.value:
                    weight = _decay(tick, memory[record + reading.clock], reading.scale) / ONE
                    value = min(max(first, 0) * weight / (second * weight + PRIOR_REPORTS), 1.0)
                elif reads == Reads.Z_SCORE.value:
                    count = second / ONE
                    variance = max(memory[record + reading.cells[2]] / second - mean * mean, 0.0)
                    own = _own_level(program, values, reading.value, level)
                    value = (own - mean) / math.sqrt((count * variance + PRIOR_VARIANCE) / (count + 1))
                elif reads == Reads.TYPICAL_AMOUNT.value:
                    value = math.sinh(mean) * program.units[AMOUNT]
                elif abs(mean) > MIN_LEVEL:
                    value = math.sinh(level) / math.sinh(mean)
        features[index] = value


@njit(error_model="numpy")
def _write_event(
    program: Program, keys: Keys, memory: np.ndarray, step: np.ndarray, values: np.ndarray, features: np.ndarray
) -> None:
    tick = step[TICK]
    amount_level = _level(values[AMOUNT], program.units[AMOUNT])
    for key in range(keys[0], keys[1]):
        record = step[RECORDS + key]
        if record == NO_RECORD:
            continue
        for index in range(CLOCKS, program.widths[key]):
            cell = program.cells[key, index]
            holds = cell.holds
            place = record + index
            if holds >= Holds.REPORTS.value:
                continue
            if holds == Holds.FIRST_EVENT.value:
                if memory[place] == NO_TICK:
                    memory[place] = tick
                continue
            value = 0.0
            level = _own_level(program, values, cell.value, amount_level)
            if holds == Holds.EVENTS.value:
                value = 1.0
            elif holds == Holds.AMOUNTS.value:
                value = 0.0 if math.isnan(level) else 1.0
            elif holds == Holds.LEVELS.value:
                value = level
            elif holds == Holds.SQUARED_LEVELS.value:
                value = level * level
            elif step[RECORDS + program.readings[cell.feature].record] != NO_RECORD:
                value = np.float64(features[cell.feature])
                if holds == Holds.LOG_FEATURE.value:
                    value = math.log1p(value)
                elif holds == Holds.UNKNOWN_FEATURE.value:
                    value = 1.0 if math.isnan(value) else 0.0
                elif holds == Holds.HIGH_FEATURE.value:
                    value = min(value - USUAL_Z_SCORE, 1.0) if value > USUAL_Z_SCORE else 0.0
            memory[place] = _add(memory[place], _decay(tick, memory[record + EVENT_CLOCK], cell.scale), value)
        memory[record + EVENT_CLOCK] = tick


@njit(error_model="numpy")
def _write_report(
    program: Program, keys: Keys, memory: np.ndarray, step: np.ndarray, amount: float, label: float
) -> None:
    """Add or withdraw a label. Where only frauds are reported, an event is its own report of "normal so far"."""
    tick = step[TICK]
    is_event = step[KIND] == Kind.EVENT.value
    sign = -1.0 if step[KIND] == Kind.WITHDRAWAL.value else 1.0
    fraud = 0.0 if is_event else label
    level = _level(amount, program.units[AMOUNT])
    dated = min(step[EVENT_TICK] + program.usual_delay, step[REPORT_TICK])
    for key in range(keys[0], keys[1]):
        record = step[RECORDS + key]
        if record == NO_RECORD:
            continue
        for index in range(CLOCKS, program.widths[key]):
            cell = program.cells[key, index]
            holds = cell.holds
            place = record + index
            if holds < Holds.REPORTS.value:
                continue
            if holds >= Holds.LAST_FRAUD.value:
                if (fraud >= FRAUD_FROM) != (holds == Holds.LAST_NORMAL.value):
                    _date(memory, place, holds, cell.scale, step)
                continue
            value = fraud
            if holds == Holds.REPORTS.value:
                value = 1.0 if is_event or not program.silent else 0.0
            elif holds == Holds.FRAUD_AMOUNTS.value:
                value = 0.0 if math.isnan(level) else fraud
            elif holds == Holds.FRAUD_LEVELS.value:
                value = fraud * level
            if value != 0.0:
                value *= sign * _decay(tick, dated, cell.scale)
            memory[place] = _add(memory[place], _decay(tick, memory[record + REPORT_CLOCK], cell.scale), value)
        memory[record + REPORT_CLOCK] = tick


@njit(error_model="numpy")
def _date(memory: np.ndarray, place: int, holds: int, scale: float, step: np.ndarray) -> None:
    """Update a cell that holds a tick, for a report of its class.

    A cell does not keep what it held before. Withdrawing the report that it dates makes it unknown.
    """
    event_tick = step[EVENT_TICK]
    if holds == Holds.FRAUD_REPORTED.value:
        if step[KIND] == Kind.REPORT.value:
            memory[place] = step[TICK]
    elif step[KIND] == Kind.WITHDRAWAL.value:
        if memory[place] == event_tick:
            memory[place] = NO_TICK
    elif holds != Holds.FIRST_FRAUD.value:
        memory[place] = max(memory[place], event_tick)
    elif memory[place] == NO_TICK or step[TICK] - memory[place + 1] > scale:
        memory[place] = event_tick
    else:
        memory[place] = min(memory[place], event_tick)
