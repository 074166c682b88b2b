"""Using a table or a model outside a run: check, predict, drift and serving."""
