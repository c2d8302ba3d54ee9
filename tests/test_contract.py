"""What every algorithm and every criterion must do. A new file in either folder is tested with no change here."""

import io
import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from naive import same_partition
from numpy.testing import assert_array_equal
from scipy.spatial.distance import cdist

import daskval
from daskval import plain
from daskval.algorithms import ALGORITHMS
from daskval.algorithms.base import fit_each_k, labels_on
from daskval.criteria import CRITERIA
from daskval.metrics import Metric
from daskval.points import Points

TRUTH = np.repeat([0, 1, 2], [70, 50, 40])
X = 14 * np.eye(3)[TRUTH] + np.random.default_rng(0).normal(size=(160, 3))
X.flags.writeable = False  # Nothing may write to the rows.
PATTERNS = np.tile(5 * np.eye(4), (25, 1))
METRICS = ["manhattan", "cosine", "sqeuclidean", "canberra", "precomputed"]

each_algorithm = pytest.mark.parametrize("name", list(ALGORITHMS))
WITHOUT_A_COLUMN = ["same_partition", "stability_all", "structure"]
each_criterion = pytest.mark.parametrize("name", [name for name in CRITERIA if name not in WITHOUT_A_COLUMN])


def points(values=X):
    return Points(values, np.arange(len(values)), np.ones(len(values)), Metric("euclidean"), True)


def under(metric):
    return cdist(X, X) if metric == "precomputed" else X


@each_algorithm
@pytest.mark.parametrize("values", [X, np.float32(X) + 1e4, X * 1e-6], ids=["plain", "far float32", "tiny"])
def test_an_algorithm_finds_clear_groups_and_predicts_its_own_labels(name, values):
    result = daskval.compare(values, 3, name)
    assert same_partition(result.labels(), TRUTH)
    assert_array_equal(result.predict(values), result.labels())
    assert_array_equal(result.predict(values[5:6]), result.labels()[5:6])


@each_algorithm
def test_a_fit_depends_on_the_seed_and_not_on_the_other_k(name):
    algorithm = pickle.loads(pickle.dumps(ALGORITHMS[name]))
    (alone,) = labels_on(algorithm, points(), [5], 1)
    assert same_partition(labels_on(algorithm, points(), [2, 5, 9], 1)[1], alone)
    assert alone.min() >= -1 and alone.max() < 5


@each_algorithm
def test_a_model_can_be_stored_without_pickle(name):
    (model,) = fit_each_k(ALGORITHMS[name], points(), [3], 0)
    plain.write(model, file := io.BytesIO())
    file.seek(0)
    assert_array_equal(plain.read(file).table, model.table)


@each_algorithm
def test_an_algorithm_fits_weighted_points(name):
    weighted = replace(points(), rows=np.arange(160) * 7, weights=1.0 + np.arange(160) % 3, complete=False)
    assert same_partition(labels_on(ALGORITHMS[name], weighted, [3], 0)[0], TRUTH)


@each_algorithm
def test_an_algorithm_copes_with_repeated_rows_and_with_few_rows(name):
    ranking = daskval.compare(PATTERNS, [4, 5], name).ranking.set_index("k")
    assert ranking.loc[4, "silhouette"] == 1
    assert "distinct" in ranking.loc[5, "note"]
    assert same_partition(daskval.compare(np.array([[0.0], [1], [10], [11]]), 2, name).labels(), np.array([0, 0, 1, 1]))


@each_algorithm
@pytest.mark.parametrize("metric", METRICS)
def test_an_algorithm_honours_a_metric_or_says_that_it_cannot(name, metric):
    row = daskval.compare(under(metric), 3, name, metric=metric).best
    if ALGORITHMS[name].honours(Metric.named(metric)):
        assert row["status"] != "failed", row["note"]
    else:
        assert "cannot honour" in row["note"]


def sweep(name, values=X, **options):
    truth = TRUTH[: len(values)]
    return daskval.compare(values, [2, 3, 4], ["kmeans", "average"], criterion=name, truth=truth, **options)


@each_criterion
def test_a_criterion_fills_its_column_orders_the_ranking_and_votes(name):
    result = sweep(name)
    assert np.isfinite(result.ranking[name]).all()
    assert tuple(result.votes.loc[name]) == (result.best["algorithm"], result.best["k"])
    assert result.best["k"] >= 3  # Two clusters would join groups that are 20 s.d. apart.
    pd.testing.assert_frame_equal(sweep(name).ranking, result.ranking, check_exact=True)
    plain.write(result.findings, io.BytesIO())


@each_criterion
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_criterion_copes_with_awkward_candidates(name):
    assert sweep(name, PATTERNS).ranking[name].notna().any()
    assert sweep(name, X[::40]).ranking["status"].eq("failed").sum() == 2
    labellings = {"noisy": np.where(np.arange(160) % 9, TRUTH, -1), "one": np.zeros(160), "true": TRUTH}
    ranking = daskval.evaluate(X, labellings, criterion=name, truth=TRUTH).ranking.set_index("algorithm")
    assert np.isnan(ranking.loc["one", name])
    assert ranking.index[-1] == "one"


@each_criterion
@pytest.mark.parametrize("metric", METRICS)
def test_a_criterion_honours_a_metric_or_is_refused(name, metric):
    if CRITERIA[name].honours(Metric.named(metric)):
        assert sweep(name, under(metric), metric=metric).ranking[name].notna().any()
    else:
        with pytest.raises(ValueError, match="not defined under"):
            sweep(name, under(metric), metric=metric)


@pytest.mark.parametrize("name", WITHOUT_A_COLUMN)
def test_a_finding_leaves_the_order_alone_and_can_be_stored(name):
    result = sweep("silhouette", extra_criteria=name)
    assert result.ranking["silhouette"].equals(sweep("silhouette").ranking["silhouette"])
    assert name not in result.votes.index
    plain.write(result.findings, io.BytesIO())


def test_a_finding_is_refused_as_the_criterion_before_the_data_is_read(monkeypatch):
    monkeypatch.setitem(CRITERIA, "count", daskval.Criterion("count", lambda evidence: {}, ranks=False))
    with pytest.raises(ValueError, match="cannot order the ranking"):
        daskval.compare("no such file.csv", criterion="count")
