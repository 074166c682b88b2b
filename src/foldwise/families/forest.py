"""Extremely randomised trees. One fit serves every size at which nodes stop splitting."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array, vstack

from foldwise.core.arrays import Array
from foldwise.families.learner import FitInputs, FittedPath, Learner, Shape
from foldwise.runtime.costs import Work
from foldwise.runtime.predictors import Forest

MOST_TREES, FEWEST_TREES = 100, 12
NODES_A_FOLD = 350_000


class ExtraTrees(Learner):
    path = "min_samples_split"
    bags = needs_scaling = True

    def __init__(self, shape: Shape, columns: float | None = None) -> None:
        columns = columns or (0.5 if shape.classes else 0.75)
        self.method = "predict_proba" if shape.classes else "predict"
        self.seed = shape.seed
        self.columns = int(max(np.ceil(shape.width**0.5), min(columns * shape.width, 24)))
        visits = shape.rows * np.log2(shape.rows + 1)
        nodes = Work({"forest.node_row": 1, "forest.node_cell": self.columns}) * visits
        self.tree_work: Work = nodes + Work(
            {"forest.tree": 1, "forest.class_row": shape.rows * shape.classes}
        )
        affordable = shape.seconds / self.tree_work.seconds
        self.trees = int(np.clip(affordable, FEWEST_TREES, MOST_TREES))
        # A tree has about 3 nodes for every `smallest` rows, and the model has to stay small.
        smallest = max(2, int(3 * shape.rows * self.trees / NODES_A_FOLD))
        self.sizes = [int(smallest * 2.2**step) for step in range(6)]
        self.settings = [{self.path: size, "trees": self.trees} for size in self.sizes]

    def work(self, wanted: list[int]) -> Work:
        return self.tree_work * self.trees

    def fit_path(self, inputs: FitInputs, wanted: list[int]) -> FittedPath:
        from sklearn.tree import ExtraTreeClassifier, ExtraTreeRegressor

        kind = ExtraTreeClassifier if inputs.classes else ExtraTreeRegressor
        X = np.asfortranarray(inputs.X, dtype=np.float32)
        queries = [np.ascontiguousarray(query, dtype=np.float32) for query in inputs.queries]
        weight = None if inputs.weight is None else inputs.relative_weight()
        parts, reached = [], []
        for seed in np.random.SeedSequence([self.seed, inputs.replicate]).generate_state(
            self.trees
        ):
            tree = kind(
                max_features=min(self.columns, X.shape[1]),
                min_samples_split=self.sizes[wanted[0]],
                random_state=seed,
            ).fit(X, inputs.y, weight, check_input=False)
            parts.append(_flattened(tree.tree_, weight is not None))
            reached.append([tree.apply(query, check_input=False) for query in queries])
            if inputs.is_late:
                break
        forest = _joined(parts)
        leaves = [np.column_stack(each) + forest.roots for each in zip(*reached, strict=True)]
        outputs: list[list[Array]] = [[] for _ in leaves]
        sizes = [self.sizes[position] for position in wanted]
        for size in sizes if leaves else []:
            cut, place = pruned(forest, size)
            for of_query, at in zip(outputs, leaves, strict=True):
                of_query.append(cut.mean_of(place[at]))
        return FittedPath([np.stack(of_query) for of_query in outputs], (forest, sizes))

    def model_at(self, fitted: Any, position: int) -> Forest:
        forest, sizes = fitted
        return pruned(forest, sizes[position])[0]


def _flattened(tree: Any, weighted: bool = False) -> Forest:
    is_leaf = tree.children_right < 0
    rows, mass = tree.n_node_samples.astype(np.int32), tree.weighted_n_node_samples
    # Rounding down keeps `x <= threshold` the same for every single-precision x.
    threshold = tree.threshold.astype(np.float32)
    threshold = np.where(threshold > tree.threshold, np.nextafter(threshold, -np.inf), threshold)
    return Forest(
        roots=np.zeros(1, dtype=np.int32),
        feature=np.maximum(tree.feature, 0).astype(np.int32),
        threshold=np.where(is_leaf, -np.inf, threshold),
        right=np.where(is_leaf, np.arange(len(rows)), tree.children_right).astype(np.int32),
        rows=rows,
        sums=csr_array((tree.value[:, 0] * (mass * is_leaf)[:, None]).astype(np.float32)),
        mass=mass.astype(np.float32) if weighted else None,
    )


def _joined(trees: list[Forest]) -> Forest:
    roots = np.cumsum([0, *(len(tree.rows) for tree in trees[:-1])], dtype=np.int32)
    masses = [tree.mass for tree in trees if tree.mass is not None]
    return Forest(
        roots=roots,
        feature=np.concatenate([tree.feature for tree in trees]),
        threshold=np.concatenate([tree.threshold for tree in trees]),
        right=np.concatenate([tree.right + root for tree, root in zip(trees, roots, strict=True)]),
        rows=np.concatenate([tree.rows for tree in trees]),
        sums=vstack([tree.sums for tree in trees], format="csr"),
        mass=np.concatenate(masses) if masses else None,
    )


def pruned(forest: Forest, smallest: int) -> tuple[Forest, Array]:
    """The forest in which nodes under `smallest` rows do not split, and each old node's place."""
    nodes = np.arange(len(forest.rows), dtype=np.int32)
    splits = (forest.right != nodes) & (forest.rows >= smallest)
    kept = np.zeros(len(nodes), dtype=bool)
    kept[forest.roots] = kept[nodes[splits] + 1] = kept[forest.right[splits]] = True
    # In depth-first order, a removed node follows the kept ancestor that takes its rows.
    place = np.cumsum(kept, dtype=np.int32) - 1
    sums = forest.sums
    starts = np.append(sums.indptr[:-1][kept], sums.indptr[-1])
    merged = csr_array(
        (sums.data, sums.indices, starts), (len(starts) - 1, sums.shape[1]), copy=True
    )
    merged.sum_duplicates()
    return Forest(
        roots=place[forest.roots],
        feature=forest.feature[kept],
        threshold=np.where(splits, forest.threshold, -np.inf)[kept],
        right=place[np.where(splits, forest.right, nodes)[kept]],
        rows=forest.rows[kept],
        sums=merged,
        mass=None if forest.mass is None else forest.mass[kept],
    ), place
