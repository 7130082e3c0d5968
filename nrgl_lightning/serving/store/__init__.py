"""What a state keeps on disk: the journal of all that was acknowledged, and the histories that follow from it."""
