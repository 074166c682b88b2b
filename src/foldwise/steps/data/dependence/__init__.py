"""How the rows of a table depend on each other: by entity, as copies, or in time."""
