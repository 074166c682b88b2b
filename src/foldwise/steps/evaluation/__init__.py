"""Step 7: scores with intervals, and the verdict."""
