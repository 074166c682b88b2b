"""Step 6: the winner as one model that takes raw rows."""
