"""Score a whole path of settings on a fold, sharing the work between them."""

from foldwise.search.core import PathResult, walk_path
from foldwise.search.path_search import PathSearchCV

__all__ = ["PathResult", "PathSearchCV", "walk_path"]
