"""Step 4: share the work and the budget among the families."""
