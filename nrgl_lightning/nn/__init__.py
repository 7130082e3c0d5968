"""Feature encoders, edge discriminators, filters and losses, in plain torch."""
