"""Charts as inline SVG. Text stays text, so the reader's own fonts draw it."""
