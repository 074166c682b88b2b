"""Step 1: what to predict, from what, and what "good enough" means."""
