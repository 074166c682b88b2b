"""Principal components and clusters of a table that has no target."""
