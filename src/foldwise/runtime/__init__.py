"""All that a model needs to predict. It imports nothing else of foldwise and ships with it."""
