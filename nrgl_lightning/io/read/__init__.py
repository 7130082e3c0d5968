"""From tables and a `Schema` to a `Dataset`. What does not fit the schema is refused."""
