"""Evidence to decide on: figures with ranges, money, comparisons, and watching a model."""
