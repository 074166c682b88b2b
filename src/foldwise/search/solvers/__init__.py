"""The numerical routines behind the paths."""
