"""Rolling backtests: a fit at each of several dates, measured on the period that follows."""
