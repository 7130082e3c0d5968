"""The history features from their formulas, one row at a time, by scanning the whole log."""

import math
from functools import cache
from itertools import permutations

from nrgl_lightning.features.history.scales import spell
from tests.features.history.logs import reports_of

NAN = math.nan


def slow_features(graph, settings):
    """For each row, a value for every name that a feature might have."""
    log = graph.log
    ticks = log.ticks.tolist()
    rows = range(len(ticks))
    codes = {name: column.tolist() for name, column in graph.entities.items()}
    amounts = [NAN] * len(ticks) if log.amount is None else log.amount.tolist()
    levels = [math.asinh(amount / settings.amount_unit) for amount in amounts]
    reports = [reports_of(log, row) if settings.labels else [] for row in rows]

    def about(row, key, by):
        """What is known at `row` of the events whose `key` columns hold the row's `by` values."""
        now = ticks[row]
        wanted = [codes[name][row] for name in by]
        if -1 in wanted:
            return {}
        past = [other for other in rows if ticks[other] < now and [codes[name][other] for name in key] == wanted]
        spans = [(other, *report) for other in past for report in reports[other]]
        known = {other: label for other, label, start, end in spans if start < now <= end}
        reported = {other: start for other, _, start, end in spans if start < now <= end}
        changes = [(start, True, other, label) for other, label, start, _ in spans if start < now]
        changes += [(end, False, other, label) for other, label, _, end in spans if end < now]
        scales = settings.scales[key[0]]
        long = scales.events[-1]
        cap = 2 * scales.reports[-1] + settings.delay
        last = max((ticks[other] for other in past), default=now)

        def since(times, cap):
            return min(now - max(times), cap) / log.clock.ticks_per_unit if times else NAN

        def dated(of_frauds, pick, pause=math.inf):
            """The one event time that `pick` keeps, as a list. A withdrawal of that time or a `pause` empties it."""
            kept, latest = [], -math.inf
            for tick, is_report, other, label in sorted(changes):
                if (label >= 0.5) != of_frauds:
                    continue
                if is_report:
                    kept = [pick([ticks[other], *(kept if tick - latest <= pause else [])])]
                    latest = tick
                elif kept == [ticks[other]]:
                    kept = []
            return kept

        def mean(values, scale=math.inf):
            weights = {other: math.exp((ticks[other] - last) / scale) for other in values}
            weights = {other: weight for other, weight in weights.items() if not math.isnan(values[other])}
            total = sum(weights.values())
            return sum(weight * values[other] for other, weight in weights.items()) / total if total > 2**-10 else NAN

        def evidence(scale):
            dates = {other: min(ticks[other] + settings.delay, reported[other]) for other in known}
            frauds = sum(label * math.exp((dates[other] - now) / scale) for other, label in known.items())
            written = [tick for tick, *_ in changes]
            if settings.silent:
                dates = {other: ticks[other] for other in past}
                written += dates.values()
            count = sum(math.exp((date - now) / scale) for date in dates.values())
            enough = sum(math.exp((date - max(written)) / scale) for date in dates.values()) > 2**-10
            return frauds, count, min(frauds / (count + 1), 1) if enough else NAN

        def amount_features(suffix, scale):
            usual = math.sinh(mean({other: levels[other] for other in past}, scale)) * settings.amount_unit
            found[f"usual amount{suffix}"] = usual
            found[f"amount ratio{suffix}"] = amounts[row] / usual if abs(usual) > settings.amount_unit / 2**10 else NAN

        first = min((ticks[other] for other in past), default=now)
        found = {
            "gap": since([ticks[other] for other in past], 2 * long),
            "age": since([first] if past else [], long),
            "usual count": len(past) * long / (now - first + long),
            "fraud share": evidence(math.inf)[2],
            "last fraud": since(dated(True, max), cap),
            "last normal": since(dated(False, max), cap),
        }
        amount_features("", math.inf)
        seen = [levels[other] for other in past if not math.isnan(levels[other])]
        if seen:
            centre = sum(seen) / len(seen)
            variance = (sum((level - centre) ** 2 for level in seen) + 0.25) / (len(seen) + 1)
            found["amount z-score"] = (levels[row] - centre) / math.sqrt(variance)
        priced = {other: label for other, label in known.items() if label and not math.isnan(levels[other])}
        if priced:
            centre = sum(label * levels[other] for other, label in priced.items()) / sum(priced.values())
            found["fraud amount"] = math.sinh(centre) * settings.amount_unit
        found["run of frauds"] = since(dated(True, min, scales.reports[-1]), 4 * scales.reports[-1] + settings.delay)
        for scale in scales.reports:
            names = [f"{what}, {spell(scale, log.clock)}" for what in ("known frauds", "known labels", "fraud share")]
            found.update(zip(names, evidence(scale), strict=True))
        for scale in scales.events:
            suffix = f", {spell(scale, log.clock)}"
            weights = {other: math.exp((ticks[other] - now) / scale) for other in past}
            found[f"count{suffix}"] = sum(weights.values())
            amount_features(suffix, scale)
            if key != by or len(key) > 1:
                continue
            name = key[0]
            z_scores = {other: features(other).get(f"{name}: amount z-score", NAN) for other in past}
            high = [weights[other] * min(z - 1.5, 1) for other, z in z_scores.items() if z > 1.5]
            found[f"high amounts{suffix}"] = sum(high)
            for what in ("new partners", "unseen partners", "partners' activity", "partners' fraud share"):
                if len(codes) > 1:
                    found[what + suffix] = mean({other: brought(other, name)[what] for other in past}, scale)
        return found

    @cache
    def brought(row, name):
        partner = next(other for other in codes if other != name)
        pair = " and ".join(other for other in codes if other in (name, partner))
        present = codes[partner][row] != -1
        then = features(row)
        longest = spell(settings.scales[partner].events[-1], log.clock)
        share = then.get(f"{partner}: fraud share", NAN)
        return {
            "new partners": present and math.isnan(then[f"{pair}: gap"]),
            "unseen partners": present and math.isnan(then[f"{partner}: gap"]),
            "partners' activity": present and math.log1p(then[f"{partner}: count, {longest}"]),
            "partners' fraud share": 0 if math.isnan(share) else share,
        }

    @cache
    def features(row):
        subjects = {name: ((name,), (name,)) for name in codes}
        subjects |= {f"{one} and {two}": ((one, two), (one, two)) for one, two in permutations(codes, 2) if one < two}
        if log.parties:
            sender, receiver = log.parties
            subjects |= {f"{name} as {role}": ((role,), (name,)) for name, role in permutations(log.parties)}
            pair = tuple(sorted(log.parties))
            subjects[f"{receiver} to {sender}"] = (pair, pair[::-1])
        found = {}
        for title, (key, by) in subjects.items():
            found |= {f"{title}: {what}": value for what, value in about(row, key, by).items()}
        return found

    for row in sorted(rows, key=ticks.__getitem__):  # in the order of time, which keeps the recursion shallow
        features(row)
    return [features(row) for row in rows]
