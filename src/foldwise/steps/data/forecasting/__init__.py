"""Step 2 under `--horizon`: a dated table becomes one row for each series, origin and step."""
