"""Where a table can be written: one `Output` for each kind of file, and one for databases."""
