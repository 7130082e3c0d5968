"""Related tables: the option that names them, inferring how they are joined, and reading them."""
