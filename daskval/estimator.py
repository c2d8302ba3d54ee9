"""The sweep as a scikit-learn estimator."""

from __future__ import annotations

import os
from dataclasses import replace
from typing import Any

import dask
import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from .api import compare


class AutoCluster(ClusterMixin, BaseEstimator):
    """Clusters with whichever algorithm and k rank best.

    The parameters are those of `daskval.compare`, except that `k=None` means 2 to 10, and that a missing value is
    an error unless `missing` says otherwise, as elsewhere in scikit-learn.

    Attributes
    ----------
    labels_ : array of shape (n_samples,)
        The winner's labels; a Dask array if the data was not in memory.
    algorithm_ : str
    n_clusters_ : int
    result_ : daskval.Result
        The ranking, and every other candidate.
    """

    def __init__(
        self,
        k: Any = None,
        algorithms: Any = None,
        *,
        metric: Any = "euclidean",
        p: float | None = None,
        standardize: bool | None = None,
        columns: Any = None,
        exclude: Any = None,
        id_column: Any = None,
        missing: str = "error",
        pca: int | None = None,
        criterion: str = "silhouette",
        extra_criteria: Any = None,
        allow_degenerate: bool = False,
        fit_rows: int | None = None,
        exact: bool | None = None,
        precision: float = 0.002,
        random_state: Any = 0,
    ) -> None:
        self.k = k
        self.algorithms = algorithms
        self.metric = metric
        self.p = p
        self.standardize = standardize
        self.columns = columns
        self.exclude = exclude
        self.id_column = id_column
        self.missing = missing
        self.pca = pca
        self.criterion = criterion
        self.extra_criteria = extra_criteria
        self.allow_degenerate = allow_degenerate
        self.fit_rows = fit_rows
        self.exact = exact
        self.precision = precision
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> AutoCluster:
        """Run the sweep. `y` is ignored."""
        options = self.get_params(deep=False) | {"k": range(2, 11) if self.k is None else self.k}
        if self.metric == "gower" and self.missing == "error":
            options["missing"] = "drop"  # Gower's distance is defined with gaps, so nothing is dropped.
        result = compare(self._validated(X, reset=True), **options)
        if result.best["status"] == "failed":
            raise ValueError(f"Every candidate failed on n_samples={result.n_rows}. The first: {result.best['note']}")
        self.result_, self.labels_ = result, result.labels()
        self.algorithm_, self.n_clusters_ = result.best["algorithm"], int(result.best["n_clusters"])
        return self

    def predict(self, X: Any) -> Any:
        """The winner's label for each row."""
        check_is_fitted(self)
        return self.result_.predict(self._validated(X, reset=False))

    def _validated(self, X: Any, reset: bool) -> Any:
        """Tables keep their column types, and what is not in memory stays where it is."""
        if isinstance(X, str | os.PathLike) or dask.is_dask_collection(X):
            return X
        if hasattr(X, "columns"):
            return validate_data(self, X, reset=reset, skip_check_array=True)
        finite = "allow-nan" if self.__sklearn_tags__().input_tags.allow_nan else True
        checks = {"accept_sparse": "csr", "dtype": [np.float64, np.float32], "ensure_all_finite": finite}
        return validate_data(self, X, reset=reset, ensure_min_samples=3 if reset else 1, **checks)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = self.missing != "error" or self.metric == "gower"
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        return tags

    def __getstate__(self) -> dict[str, Any]:
        """A pickled model does not take the training data, or a cluster's connection, with it."""
        state = dict(super().__getstate__())
        return state | ({"result_": replace(state["result_"], origin=None)} if "result_" in state else {})
