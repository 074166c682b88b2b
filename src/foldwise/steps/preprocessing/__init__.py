"""Step 3: validate the training rows, look for leaks, and lay out the encoders."""
