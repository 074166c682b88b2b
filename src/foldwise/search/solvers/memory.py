"""How much a path may hold at once."""

from sklearn import get_config

# A block of this many floats stays in the processor's cache between passes.
BLOCK_FLOATS = 2**17


def most_floats() -> int:
    """How many floats fit in scikit-learn's `working_memory`, by default 1 GiB."""
    return int(get_config()["working_memory"] * 2**17)


def fits_in_memory(floats: float) -> bool:
    return floats <= most_floats()


def row_blocks(rows: int, width: int, fewest: int = 64) -> list[slice]:
    """Slices that cover the rows. Matrix products slow down on blocks of under `fewest` rows."""
    step = max(fewest, BLOCK_FLOATS // max(width, 1))
    return [slice(start, start + step) for start in range(0, rows, step)]
