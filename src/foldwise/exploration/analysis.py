"""Encode the table, find its components and clusters, and describe them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from foldwise.core.arrays import Array
from foldwise.core.errors import InputError
from foldwise.core.findings import Finding
from foldwise.estimators import KMeans, PrincipalComponents
from foldwise.exploration.clustering import (
    ClusterCount,
    best_by_silhouette,
    counts_with_gaps,
    try_counts,
)
from foldwise.exploration.options import ExploreOptions
from foldwise.exploration.profiles import Profile, profile_clusters
from foldwise.exploration.selection import Selected
from foldwise.runtime.clusters import ClusterModel
from foldwise.runtime.features import Encoder
from foldwise.steps.preprocessing.reference import describe_reference

# Rows and cells on which the model is fitted, and on which the number of clusters is chosen.
FITTED = (200_000, 20_000_000)
SEARCHED = (20_000, 1_000_000)
FEWEST_SAMPLED = 1000
ROWS_TO_SEE_GAPS = 100
ENOUGH_VARIANCE = 0.9
MOST_DEFAULT_COMPONENTS = 10
# Distances among more columns than this are taken on the leading components.
MOST_SEARCHED_COLUMNS = 200


@dataclass(frozen=True)
class Encoded:
    """The fitted encoder and its output for a sample of the rows, in random order."""

    encoder: Encoder
    X: Array


@dataclass(frozen=True)
class Explored:
    """`added` holds every row's cluster and components. `ratios` covers all the components.

    `with_gaps` lists the numbers of clusters at which some are clearly apart from the others.
    """

    selected: Selected
    model: ClusterModel
    fitted_rows: int
    ratios: Array
    loadings: pd.DataFrame
    candidates: list[ClusterCount]
    chosen: ClusterCount
    with_gaps: list[int]
    profiles: list[Profile]
    added: pd.DataFrame
    findings: list[Finding]

    @property
    def structure(self) -> bool:
        return bool(self.with_gaps)

    @property
    def conclusion(self) -> str:
        best, given = best_by_silhouette(self.candidates).clusters, self.chosen.clusters
        if not self.structure:
            few = " So few rows could hide one." * (len(self.added) < ROWS_TO_SEE_GAPS)
            return (
                f"No cluster structure: there is no clear gap between groups of rows.{few} "
                "The clusters given are only a way to slice one cloud."
            )
        said = f"The rows fall into separate groups. The silhouette is best with {best} clusters"
        said += "." if given == best else f"; you asked for {given}."
        if given not in self.with_gaps:
            said += f" No clear gap parts these {given}; try --clusters {self.with_gaps[0]}."
        return said

    def with_suite(self, suite: dict[str, Any], findings: list[Finding]) -> Explored:
        model = replace(self.model, suite=suite)
        return replace(self, model=model, findings=[*self.findings, *findings])


def encode(selected: Selected, seed: int) -> Encoded:
    """Standardise measures and give categories indicators, as the main job's linear models do."""
    typed = selected.table.typed[selected.features]
    order = np.random.default_rng(seed).permutation(len(typed))
    encoder = Encoder(selected.columns, "linear")
    X = encoder.fit_transform(typed.iloc[order[: SEARCHED[0] // 4]])
    if len(X) < len(typed):
        X = encoder.fit_transform(typed.iloc[order[: max(len(X), _rows(FITTED, X.shape[1]))]])
    if not np.ptp(X, axis=0).any():
        raise InputError(
            "Nothing varies among the columns in use.",
            "Add columns of numbers, or of categories that repeat.",
        )
    return Encoded(encoder, X)


def explore(selected: Selected, encoded: Encoded, options: ExploreOptions) -> Explored:
    X, table = encoded.X, selected.table
    # One thread gives the same digits on any machine.
    with threadpool_limits(1):
        pca = PrincipalComponents().fit(X)
        kept = _component_count(pca, options.components)
        axes = pca.components_[:MOST_SEARCHED_COLUMNS]
        narrow = X.shape[1] <= MOST_SEARCHED_COLUMNS
        sample = X[: _rows(SEARCHED, len(axes))] - pca.mean_
        sample = sample if narrow else sample @ axes.T
        _check_cluster_count(options.clusters, X)
        candidates = try_counts(sample, options.clusters, options.seed)
        best = best_by_silhouette(candidates)
        chosen = next((c for c in candidates if c.clusters == options.clusters), best)
        with_gaps = counts_with_gaps(sample, candidates, options.seed)

        start = (chosen.centres if narrow else chosen.centres @ axes) + pca.mean_
        kmeans = KMeans(chosen.clusters, init=start).fit(X)
        by_size = np.argsort(-np.bincount(kmeans.labels_, minlength=chosen.clusters), kind="stable")
        model = ClusterModel(
            columns=selected.columns,
            layout=table.layout,
            reference=describe_reference(table.typed, {c.name: c for c in selected.columns}),
            encoder=encoded.encoder,
            mean=pca.mean_,
            components=pca.components_[:kept],
            centres=kmeans.cluster_centers_[by_size] - pca.mean_,
        )
        added = model.predict_typed(table.typed)
    explored = Explored(
        selected=selected,
        model=model,
        fitted_rows=len(X),
        ratios=pca.contribution_ratio_,
        loadings=_loadings(pca, kept, encoded, list(added.columns[1:])),
        candidates=candidates,
        chosen=chosen,
        with_gaps=with_gaps,
        profiles=profile_clusters(table.typed, selected.columns, added["cluster"].to_numpy()),
        added=added,
        findings=list(selected.findings),
    )
    if not explored.structure:
        explored.findings.append(Finding("no_cluster_structure", "warning", explored.conclusion))
    return explored


def _rows(limits: tuple[int, int], columns: int) -> int:
    return max(FEWEST_SAMPLED, min(limits[0], limits[1] // columns))


def _component_count(pca: PrincipalComponents, asked: int | None) -> int:
    if asked is None:
        enough = np.clip(pca.components_for(ENOUGH_VARIANCE), 2, MOST_DEFAULT_COMPONENTS)
        return int(min(enough, pca.n_components_))
    if asked > pca.n_components_:
        raise InputError(
            f"--components is {asked}, but this table has only {pca.n_components_}.",
            f"Ask for {pca.n_components_} or fewer.",
        )
    return asked


def _check_cluster_count(asked: int | None, X: Array) -> None:
    if asked and asked > (distinct := len(np.unique(X[: SEARCHED[0]], axis=0))):
        raise InputError(
            f"--clusters is {asked}, but there are only {distinct} different rows.",
            f"Ask for {distinct} or fewer.",
        )


def _loadings(
    pca: PrincipalComponents, kept: int, encoded: Encoded, names: list[str]
) -> pd.DataFrame:
    """Each encoded column's correlation with each component: a √λ / its standard deviation."""
    spread = encoded.X.std(axis=0, ddof=1)
    covariances = pca.components_[:kept].T * np.sqrt(pca.explained_variance_[:kept])
    values = covariances / np.where(spread > 0, spread, np.inf)[:, None]
    return pd.DataFrame(values, index=encoded.encoder.get_feature_names_out(), columns=names)
