"""The kernel between queries and fitted rows, within a memory bound."""

from collections.abc import Callable, Iterator

from foldwise.core.arrays import Array
from foldwise.search.fold import FoldData
from foldwise.search.solvers.memory import fits_in_memory, row_blocks


class QueryKernels:
    """The kernel between each query and the fitted rows: kept if small, else made in blocks."""

    def __init__(self, fold: FoldData, kernel: Callable[[Array], Array]) -> None:
        self._fold, self._kernel = fold, kernel
        self._kept: dict[int, list[Array]] = {}
        self._kept_floats = 0

    def blocks(self, query: int) -> Iterator[Array]:
        if query not in self._kept:
            rows, width = self._fold.query_matrix(query), len(self._fold.matrix)
            blocks = (self._kernel(rows[at]) for at in row_blocks(len(rows), width, fewest=256))
            # A quarter of the bound: the kernel of the fitted rows is held at the same time.
            if not fits_in_memory(4 * (self._kept_floats + len(rows) * width)):
                return blocks
            self._kept[query] = list(blocks)
            self._kept_floats += len(rows) * width
        return iter(self._kept[query])
