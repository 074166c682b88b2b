"""Figures as inline SVG and HTML. They stretch to the screen, and their text keeps its size."""
