"""Step 2: from a table to the rows and columns in use, the hold-out and the folds."""
