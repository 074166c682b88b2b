"""Step 5: race the families over the folds, blend them and rank them."""
