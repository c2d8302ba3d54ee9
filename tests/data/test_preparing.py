import json

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import pdist
from scipy.stats import zscore
from sklearn.datasets import load_iris
from sklearn.decomposition import PCA

from daskval.data import Preparation, Settings, first_plan, merge_surveys, prepare, survey, surveying
from daskval.kernels.hashing import content_hash

NORMAL = np.random.default_rng(0).normal(size=(400, 3))


@pytest.fixture
def fit(read):
    def fit(data, step=97, **settings):
        settings = Settings(**settings)
        fit.schema, rows = read(data, mixed=settings.gower)
        fit.values, fit.passes = rows.values, 0
        outcome = first_plan(fit.schema, len(rows), settings, seed=0)
        while not isinstance(outcome, Preparation):
            pieces = [survey(rows.values[at : at + step], at, outcome) for at in range(0, len(rows), step)]
            fit.total, fit.passes = merge_surveys(pieces), fit.passes + 1
            outcome = prepare(fit.total, outcome, fit.schema, settings)
        return outcome, outcome.apply(rows.values)[0]

    return fit


def table(values=NORMAL, **more):
    return pd.DataFrame(values, columns=list("abcd")[: values.shape[1]]).assign(**more)


def gaps(values, where):
    return np.where(where, np.nan, values)


def test_iris_gets_plain_z_scores(fit):
    iris = load_iris().data
    assert_allclose(fit(table(iris))[1], zscore(iris), atol=1e-13)


def test_an_offset_costs_no_precision(fit):
    far = NORMAL + 1e9
    assert_allclose(fit(far, standardize=True)[0].scale, (far - 1e9).std(axis=0), rtol=1e-7)


def test_an_array_is_passed_through_whole(fit):
    preparation, clean = fit(np.c_[np.arange(400), NORMAL, np.ones(400)])
    assert clean is fit.values and preparation.scaling == "unscaled"
    assert "'0' makes up 100%" in preparation.notes[0]


@pytest.mark.parametrize("count", [1, 5])
def test_a_few_extreme_rows_do_not_set_the_scale(count, fit):
    values = NORMAL.copy()
    values[:count, 0] = 1e6
    assert_allclose(fit(table(values))[1][count:, 0], zscore(values[count:, 0]), atol=1e-12)
    assert_allclose(fit(table(values), standardize=True)[1], zscore(values), atol=1e-12)


def test_a_sizeable_distant_group_counts(fit):
    values = NORMAL + 100 * (np.arange(400) < 30)[:, None]
    assert_allclose(fit(table(values))[1], zscore(values), atol=1e-12)


def test_rare_values_do_not_swamp_the_rest(fit):
    rare = np.arange(400) % 50 == 0
    _, clean = fit(table(flag=np.where(rare, 9, 4), amount=rare * np.arange(100, 500), late=np.arange(400) // 194))
    assert_array_equal(clean[:, 3], rare)
    assert 1 < clean[:, 4].max() < 2 and not clean[~rare, 4].any()
    assert_allclose(clean[:, 5], zscore(np.arange(400) // 194), atol=1e-12)  # Three values, though one per range.


def test_gaps_give_the_scaling_of_the_complete_rows(fit):
    data = table(a=gaps(NORMAL[:, 0], NORMAL[:, 1] > 1.5))
    preparation, clean = fit(data)
    assert_array_equal(preparation.apply(fit.values)[1], data.dropna().index)
    assert (preparation.n_rows, preparation.n_dropped) == (len(data.dropna()), data.a.isna().sum())
    assert_allclose(clean, zscore(data.dropna()), atol=1e-12)


@pytest.mark.parametrize(("empty", "passes"), [(np.arange(400) % 4 > 0, 1), (np.arange(400) > 150, 2)])
def test_unfit_columns_cost_no_rows(empty, passes, fit, read):
    preparation, clean = fit(table(sparse=gaps(NORMAL[:, 0], empty), constant=3.0))
    assert (preparation.features, fit.passes) == (("a", "b", "c"), passes)
    assert_allclose(clean, zscore(NORMAL), atol=1e-12)
    assert_array_equal(preparation.apply(read(table(), like=preparation.needs(fit.schema))[1].values)[0], clean)


def test_a_stretch_of_gaps_in_a_used_column_is_recounted(fit):
    data = table(a=gaps(NORMAL[:, 0], np.arange(400) < 60))
    assert_allclose(fit(data)[1], zscore(data.dropna()), atol=1e-12)


@pytest.mark.parametrize("setting", ["keep_constant", "chosen", "raw"])
def test_constant_columns_can_stay(setting, fit):
    preparation, clean = fit(table(constant=3.0), **{setting: True})
    assert preparation.width == 4 and np.isfinite(clean).all()


def test_the_last_feature_stays(fit):
    assert_array_equal(fit(table(np.ones((10, 2))))[1], np.zeros((10, 1)))


@pytest.mark.parametrize("more", [{}, {"user_id": 7}])
def test_a_dask_frames_counter_is_found_by_the_survey(more, fit):
    data = table(NORMAL.astype("float32"), **more).rename_axis("n").reset_index()
    preparation, clean = fit(dd.from_pandas(data, npartitions=3))
    assert (preparation.id_position, preparation.dtype) == (None if more else 0, "float32")
    assert_array_equal(clean, fit(data)[1])


def test_imputing_equals_filling_in_medians(fit):
    data = table(a=gaps(NORMAL[:, 0], NORMAL[:, 1] > 0.5))
    filled = data.fillna(data.median())
    assert_allclose(fit(data, missing="impute")[1], zscore(filled), atol=1e-12)
    assert_allclose(pdist(fit(data, missing="impute", whiten=True)[1]), pdist(filled, "mahalanobis"), atol=1e-10)


@pytest.mark.parametrize(
    ("value", "rows", "settings", "message"),
    [
        (np.inf, [250], {}, "'b', row 251 .* infinite"),
        (np.nan, [250], {"missing": "error"}, "'b', row 251 .* missing"),
        (np.nan, [250], {"raw": True}, "'b', row 251 .* missing"),
        (np.nan, range(81), {}, r"81 of 400 rows .* 'b' \(81\).*exclude.*impute"),
        (1e200, [250], {}, "'b' .* overflow"),
    ],
)
def test_bad_values(value, rows, settings, message, fit):
    values = NORMAL.copy()
    values[rows, 1] = value
    with pytest.raises(ValueError, match=message):
        fit(table(values), **settings)


@pytest.mark.parametrize("data", [NORMAL, table()])
def test_infinities_in_new_data_are_refused(data, fit):
    with pytest.raises(ValueError, match="infinite"):
        fit(data)[0].apply(np.array([[np.nan, -np.inf, 0]]))


@pytest.mark.parametrize(("factor", "dtype"), [(1, "float32"), (1e25, "float64"), (1e-25, "float64")])
def test_float32_is_widened_if_its_squares_would_not_fit(factor, dtype, fit):
    assert fit((NORMAL * factor).astype("float32"))[1].dtype == dtype


def test_whitening_ignores_units_and_repeated_columns(fit):
    oracle = pdist(NORMAL, "mahalanobis")
    assert_allclose(pdist(fit(NORMAL * [1e-9, 1, 1e9], whiten=True)[1]), oracle, atol=1e-10)
    assert_allclose(pdist(fit(np.c_[NORMAL, 1e6 * NORMAL[:, 0], np.ones(400)], whiten=True)[1]), oracle, atol=1e-10)


def test_gower_encoding(fit):
    data = pd.DataFrame({"x": [2, 4, None, 10], "flag": [True, False, False, True], "kind": list("uvuw")})
    _, clean = fit(data, gower=True)
    assert_array_equal(clean[:, :2], [[0, 0], [0.25, -(2.0**60)], [np.nan, -(2.0**60)], [1, 0]])
    assert_array_equal(clean[:, 2], fit.values[:, 2])


def test_a_saved_projection_treats_each_row_alike(fit):
    preparation, clean = fit(table())
    pca = PCA(2).fit(clean)
    saved = preparation.with_projection(pca.mean_, pca.components_).to_dict()
    loaded = Preparation.from_dict(json.loads(json.dumps(saved, default=np.ndarray.tolist)))
    projected = loaded.apply(NORMAL)[0]
    assert_allclose(projected, pca.transform(clean), atol=1e-12)
    assert_array_equal(projected, np.vstack([loaded.apply(row[None])[0] for row in NORMAL]))


def test_sample_and_digest_ignore_the_ranges(fit, monkeypatch):
    monkeypatch.setattr(surveying, "PILOT_ROWS", 100)
    fit(NORMAL, step=400)
    whole = fit.total
    fit(NORMAL, step=7)
    assert 70 < len(whole.sample) < 130
    assert_array_equal(fit.total.sample, whole.sample)
    assert fit.total.digest == content_hash(NORMAL, 0)


def test_an_extreme_row_does_not_mute_a_mostly_zero_column(fit):
    amount = np.where(np.arange(400) % 40 == 0, np.linspace(1, 2, 400), 0)
    amount[1] = 1e6
    assert 0.5 < fit(table(amount=amount))[1][40, 3] < 2
