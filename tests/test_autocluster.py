import pickle

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from daskval import AutoCluster

ROWS, GROUPS = make_blobs(300, centers=[[0, 0], [10, 0], [0, 10], [10, 10]], random_state=0)


def test_passes_scikit_learns_checks():
    statuses = [each["status"] for each in check_estimator(AutoCluster(), on_skip=None)]
    assert statuses.count("passed") > 40 and set(statuses) <= {"passed", "skipped"}


def test_in_a_pipeline():
    stretched = ROWS * [1, 1000]
    pipeline = make_pipeline(StandardScaler(), AutoCluster(range(2, 7), ["kmeans", "ward"]))
    assert adjusted_rand_score(pipeline.fit_predict(stretched[:200]), GROUPS[:200]) == 1
    assert adjusted_rand_score(pipeline.predict(stretched[200:]), GROUPS[200:]) == 1
    assert pipeline[-1].n_clusters_ == 4 and len(pipeline[-1].result_.ranking) == 10
    assert pipeline.set_params(autocluster__k=3).fit(stretched)[-1].n_clusters_ == 3


def test_a_table_keeps_its_types_and_a_pickle_leaves_it_behind():
    frame = pd.DataFrame(ROWS, columns=["a", "b"]).assign(kind=np.array(list("wxyz"))[GROUPS], secret="left out")
    frame.loc[::50, "a"] = np.nan
    fitted = AutoCluster(range(2, 6), "pam", metric="gower", exclude="secret").fit(frame)
    assert adjusted_rand_score(fitted.labels_, GROUPS) == 1 and list(fitted.feature_names_in_) == list(frame)
    restored = pickle.loads(pickle.dumps(fitted))
    assert restored.result_.origin is None and fitted.result_.origin is not None
    assert_array_equal(restored.predict(frame), fitted.labels_)


def test_dask_input_stays_lazy():
    fitted = AutoCluster(4, "kmeans").fit(rows := da.from_array(ROWS, 70))
    assert isinstance(fitted.labels_, da.Array) and isinstance(fitted.predict(rows), da.Array)
    assert adjusted_rand_score(fitted.predict(rows).compute(), GROUPS) == 1


def test_missing_values_are_refused_unless_asked_for():
    frame = pd.DataFrame(ROWS, columns=["a", "b"])
    frame.loc[5, "a"] = np.nan
    with pytest.raises(ValueError, match="missing value"):
        AutoCluster(4, "ward").fit(frame)
    assert np.flatnonzero(AutoCluster(4, "ward", missing="drop").fit_predict(frame.to_numpy()) < 0).tolist() == [5]


def test_no_candidate_is_an_error():
    with pytest.raises(ValueError, match="Every candidate failed"):
        AutoCluster(9).fit(ROWS[:5])
