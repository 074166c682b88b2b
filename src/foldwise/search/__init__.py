"""Score a whole path of settings on a fold, sharing the work between them."""

from foldwise.search.core import PathResult, walk_path

__all__ = ["PathResult", "walk_path"]
