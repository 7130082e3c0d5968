"""How long frauds take to be reported."""

from dataclasses import dataclass

import numpy as np

GRID_SIZE = 64  # steps of F, which is then right to about 1%
# Imagined reports beside the real ones that could have shown a delay. Without them, a few old rows with long delays
# would multiply F by nearly 0 at every shorter age.
PRIOR_REPORTS = 1.0


@dataclass(frozen=True)
class ReportDelays:
    """F(age): the chance that a fraud has been reported by that age, if it ever will be.

    Delays longer than the log itself cannot be seen, so such frauds count as never reported. The default has no
    delays: F is 1.

    Args:
        ages: Rising ages, in ticks.
        shares: F at each of them. It is linear in between, and constant beyond either end.

    Example:
        >>> delays = ReportDelays.fit(np.array([0, 1, 2]), np.array([1, 6, 4]), now=20)
        >>> delays.reported_by(np.array([2, 5])).tolist()
        [0.75, 1.0]
    """

    ages: tuple[int, ...] = (0,)
    shares: tuple[float, ...] = (1.0,)

    @classmethod
    def fit(cls, event_ticks: np.ndarray, report_ticks: np.ndarray, now: int) -> "ReportDelays":
        """Estimate F from the frauds' times [n], without assuming a shape. Reports after `now` are not read.

        A fraud of age t is seen only if its delay is at most t. The product-limit estimator in reverse time
        (Lynden-Bell 1971) allows for that:

            F(t) = Π_{d > t} (1 − reports with delay d / (reports with delay ≤ d ≤ age + PRIOR_REPORTS))
        """
        seen = (report_ticks <= now) & (event_ticks <= now)
        if not seen.any():
            return cls()
        delays = np.maximum(report_ticks[seen] - event_ticks[seen], 0)
        steps, counts = np.unique(delays, return_counts=True)
        at_risk = np.cumsum(counts) - np.searchsorted(np.sort(now - event_ticks[seen]), steps)
        before = np.cumprod((1 - counts / (at_risk + PRIOR_REPORTS))[::-1])[::-1]  # F just short of each step
        after = np.append(before[1:], 1.0)

        # Both sides of a step are kept, so that a jump stays one: many reports may come on a fixed day.
        kept = np.unique(np.searchsorted(after, np.linspace(0, 1, GRID_SIZE + 1)))
        grid = {int(steps[step]) - 1: float(before[step]) for step in kept if steps[step] > 0}
        grid |= {int(steps[step]): float(after[step]) for step in kept}
        ages = tuple(sorted(grid))
        return cls(ages, tuple(grid[age] for age in ages))

    def reported_by(self, age_ticks: np.ndarray) -> np.ndarray:
        """F in (0, 1], for each age."""
        return np.interp(age_ticks, self.ages, self.shares)

    def age_at(self, share: float) -> int:
        """The least of `ages` by which this share of the reports has come."""
        return self.ages[int(np.searchsorted(self.shares, share))]
