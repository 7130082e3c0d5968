"""From tables to a `Schema`. This is the only place that guesses what a column or a label means."""
