"""Whether a new go replaces the champion. Nothing here speaks to a server."""
