"""What each counted operation takes on a reference core.

Work is planned from these rates and never from a clock, so that a run repeats on any machine.
`python benchmarks/fit_costs.py` measures them again.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

SECONDS = {
    "encode.column": 1e-4,
    "encode.cell": 2e-8,
    "grid.fit": 0.01,
    "ridge.fit": 0.003,
    "ridge.cell": 6e-9,
    "ridge.product": 2e-11,
    "logistic.output": 6e-7,
    "logistic.unknown": 3e-8,
    "logistic.product": 1.5e-10,
    "matrix.cube": 2e-10,
    "basis.centre": 3e-4,
    "basis.cell": 2e-8,
    "basis.product": 3e-11,
    "neighbours.row": 1e-5,
    "neighbours.pair": 2e-9,
    "neighbours.product": 2e-11,
    "svm.row": 3e-5,
    "svm.class_pair": 2e-7,
    "svm.value_pair": 5e-7,
    "svm.product": 1e-10,
    "linear_svm.row": 1e-6,
    "linear_svm.cell": 3e-7,
    "kernel.pair": 2e-8,
    "kernel.cube": 1e-11,
    "kernel.product": 5e-11,
    "kernel.gram": 2.2e-11,
    "kernel.solve_pair": 8e-9,
    "kernel.solve_cube": 9e-12,
    "kernel.entry": 1.17e-8,
    "forest.tree": 6e-4,
    "forest.node_row": 1.5e-8,
    "forest.node_cell": 5.5e-9,
    "forest.class_row": 1.5e-8,
    "boosting.round": 3e-5,
    "boosting.row": 1.5e-8,
    "boosting.level_row": 3e-9,
    "boosting.level_cell": 2.5e-10,
    "boosting.leaf": 7e-6,
    "boosting.bin": 2.5e-9,
    "boosting.idle_column": 8e-7,
    "boosting.idle_leaf_column": 4.5e-8,
    "network.step": 1.5e-4,
    "network.weight": 4e-9,
    "network.rotation": 7e-11,
    "network.product": 6e-11,
    "network.unit": 1.5e-9,
    "process.step": 2e-4,
    "process.pair": 4e-9,
    "process.product": 4e-11,
    "process.cube": 2e-11,
    "glm.row": 5e-8,
    "course.cell": 2e-7,
    "course.product": 1e-9,
    "course.logistic_cell": 5e-7,
    "course.pair": 2e-8,
    "course.svm_row": 1e-4,
    "course.svm_pair": 3e-7,
    "predict.row": 1e-6,
    "predict.input": 2e-8,
    "predict.smooth_input": 5e-8,
    "predict.output": 5e-8,
    "predict.boosted_tree": 6e-8,
    "predict.forest_node": 3e-8,
    "predict.kernel_centre": 1e-8,
    "predict.network": 1e-6,
    "predict.network_weight": 6e-11,
    "predict.wave": 1e-8,
    "predict.estimator": 5e-7,
    "predict.stored_number": 1e-10,
    "predict.support_number": 6e-10,
    "predict.stored_row": 2e-8,
    "predict.scikit_tree": 2e-7,
}


@dataclass(frozen=True)
class Work:
    """Counts of operations, by their names in `SECONDS`. Works add up, and scale."""

    counts: Mapping[str, float] = field(default_factory=dict)

    @property
    def seconds(self) -> float:
        return float(sum(SECONDS[name] * count for name, count in self.counts.items()))

    def __add__(self, other: Work) -> Work:
        names = {**self.counts, **other.counts}
        return Work({name: self.counts.get(name, 0) + other.counts.get(name, 0) for name in names})

    def __mul__(self, times: float) -> Work:
        return Work({name: count * times for name, count in self.counts.items()})
