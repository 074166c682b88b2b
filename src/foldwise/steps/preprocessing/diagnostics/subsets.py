"""A beam search for the few columns that explain a target best by least squares."""

from collections.abc import Iterator

import numpy as np

from foldwise.core.arrays import Array

BEAM = 10
MOST_TERMS = 10
BLOCK = 256
# Below this share of its variance left, a column repeats those already chosen.
COLLINEAR = 1e-12


def promising_subsets(matrix: Array, y: Array) -> Iterator[list[list[int]]]:
    """The best sets of one column, then of two, and so on, as column positions.

    Every pair is tried: a difference, such as an end less a start, can be unrelated to either part.
    """
    varying = np.flatnonzero(np.ptp(matrix, axis=0) > 0)
    if len(y) < 10 or not len(varying) or np.ptp(y) == 0:
        return
    columns, target = _unit_length(matrix[:, varying]), _unit_length(y)
    beam: list[tuple[int, ...]] = [()]
    for size in range(1, min(MOST_TERMS, len(varying), len(y) // 4) + 1):
        explained = _pairs(columns, target) if size == 2 else _extensions(columns, target, beam)
        # Rounding lets the earlier columns win a tie on any processor.
        beam = sorted(explained, key=lambda subset: (-round(explained[subset], 11), subset))[:BEAM]
        yield [varying[list(subset)].tolist() for subset in beam]


def _unit_length(values: Array) -> Array:
    centred = values - values.mean(axis=0)
    centred /= np.abs(centred).max(axis=0)
    return np.asarray(centred / np.linalg.norm(centred, axis=0))


def _gains(along_target: Array, left: Array) -> Array:
    return np.asarray(
        np.where(left > COLLINEAR, along_target**2 / np.maximum(left, COLLINEAR), -np.inf)
    )


def _pairs(columns: Array, target: Array) -> dict[tuple[int, ...], float]:
    """Each column with its best partner among the columns from its own block on."""
    alone = target @ columns
    explained: dict[tuple[int, ...], float] = {}
    for start in range(0, len(alone), BLOCK):
        block = slice(start, start + BLOCK)
        overlap = columns[:, block].T @ columns[:, start:]
        gains = _gains(alone[start:] - alone[block, None] * overlap, 1 - overlap**2)
        for row, partner in enumerate(gains.argmax(axis=1)):
            if np.isfinite(gain := gains[row, partner]):
                pair = tuple(sorted((start + row, start + int(partner))))
                explained[pair] = float(alone[start + row] ** 2 + gain)
    return explained


def _extensions(
    columns: Array, target: Array, beam: list[tuple[int, ...]]
) -> dict[tuple[int, ...], float]:
    explained = {}
    for subset in beam:
        basis = np.linalg.qr(columns[:, list(subset)])[0]
        residual = target - basis @ (target @ basis)
        overlap = np.column_stack([residual, basis]).T @ columns
        gains = _gains(overlap[0], 1 - (overlap[1:] ** 2).sum(axis=0))
        for column in np.argsort(-gains, kind="stable")[:BEAM]:
            if np.isfinite(gains[column]):
                extended = tuple(sorted((*subset, int(column))))
                explained[extended] = float(1 - residual @ residual + gains[column])
    return explained
