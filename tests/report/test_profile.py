from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import pairwise_distances, silhouette_samples
from sklearn.preprocessing import scale

import daskval


def test_profile_equals_pandas_and_scikit_learn(iris, flowers):
    profile, labels, numbers = iris.profile("ward", 4), iris.labels("ward", 4), flowers.iloc[:, :4]
    assert profile["size"].tolist() == np.bincount(labels).tolist()
    assert_allclose(profile[[f"mean_{name}" for name in numbers]], numbers.groupby(labels).mean())
    assert_allclose(profile["silhouette"], pd.Series(silhouette_samples(scale(numbers), labels)).groupby(labels).mean())
    distances = pairwise_distances(scale(numbers))
    for cluster, row in profile["typical_row"].items():
        costs = distances[:, labels == cluster].sum(axis=1)
        assert labels[row] == cluster and costs[row] == pytest.approx(costs[labels == cluster].min())


def test_what_sets_a_cluster_apart(iris):
    text = iris.profile().loc[1, "distinctive"]
    assert text.startswith("petal_length low (1.462 vs 4.906)") and "class = setosa (100% vs 0%)" in text


def test_random_columns_and_personal_names_set_nothing_apart():
    rng, group = np.random.default_rng(0), np.repeat([0, 1], [300, 100])
    frame = pd.DataFrame({"real": 9.0 * group + rng.normal(size=400), "junk": rng.normal(size=400)})
    frame["coin"], frame["person"] = rng.choice(["heads", "tails"], 400), [f"person {at}" for at in range(400)]
    frame["id"], frame["joined"] = 2**60 + np.arange(400), pd.to_datetime(np.where(group, "2024-05-01", "2020-01-01"))
    profile = daskval.evaluate(frame, {"mine": np.array(["big", "small"])[group]}).profile()
    traits = {trait.split(" (")[0] for trait in profile.loc["small", "distinctive"].split("; ")}
    assert traits == {"real high", "joined late"}
    assert profile["typical_id"].tolist() == [2**60 + int(row) for row in profile["typical_row"]]


def test_large_data_gets_exact_means_and_weighted_shares(uneven):
    result, frame, truth = uneven
    profile = result.profile("single", 3)
    assert len(result.kept.rows) < 8000 and profile["size"].tolist() == [108_000, 11_880, 120]
    assert_allclose(profile[["mean_a", "mean_b", "mean_c"]], frame[["a", "b", "c"]].groupby(truth).mean(), atol=1e-9)
    assert truth[profile["typical_row"].to_numpy(int)].tolist() == [0, 1, 2]
    # The 120 rare rows are a thousandth of the others, though far more of the kept ones.
    assert "kind = y (100% vs 0.1%)" in profile.loc[1, "distinctive"]


def test_noise_and_stability_are_shown():
    labels = [("a", 1), ("a", 1), "T", "T", -1, -1]
    result = daskval.evaluate([[0], [1], [10], [11], [-50], [60]], {"mine": labels})
    profile = replace(result, findings={"stability": [("mine", 2, np.array([0.9, 0.4]))]}).profile()
    assert profile.index.tolist() == [("a", 1), "T", -1]
    assert_allclose(
        profile[["share", "stability", "mean_0"]], [[1 / 3, 0.9, 0.5], [1 / 3, 0.4, 10.5], [1 / 3, np.nan, np.nan]]
    )


def test_gower_describes_categories_levels_and_dates():
    group = np.repeat([0, 1], [40, 20])
    colours = np.array(["red", "blue"])[group]
    frame = pd.DataFrame({"x": np.where(np.arange(60) % 7, group * 5.0, np.nan), "colour": colours})
    frame["grade"] = pd.Categorical(np.array(["S", "L"])[group], ["S", "M", "L"], ordered=True)
    frame["day"] = pd.to_datetime(np.array(["2020-01-01", "2021-06-01"])[group])
    frame["wait"] = pd.to_timedelta(1 + group, "h")
    result = daskval.compare(frame, 2, "pam", metric="gower")
    named = replace(result, kept=replace(result.kept, extra=pa.table({"colour": colours}))).profile()
    assert named["mode_colour"].tolist() == ["red", "blue"] and "mean_colour" not in named
    assert named["mean_x"].tolist() == [0, 5] and named["mean_grade"].tolist() == ["S", "L"]
    assert named["mean_day"].tolist() == frame["day"].unique().tolist()
    assert named["mean_wait"].tolist() == frame["wait"].unique().tolist()
    assert "colour = blue (100% vs 0%)" in named.loc[1, "distinctive"]
    unnamed = replace(result, kept=replace(result.kept, extra=None)).profile()
    assert unnamed["mode_colour"].tolist() == ["as in row 0", "as in row 40"]


def test_widths_give_each_rows_silhouette_and_neighbour(iris, flowers):
    widths, labels, rows = iris.widths("pam", 4), iris.labels("pam", 4), scale(flowers.iloc[:, :4])
    assert_allclose(widths["silhouette"], silhouette_samples(rows, labels), atol=1e-7)
    means = pd.DataFrame(pairwise_distances(rows)).groupby(labels).mean().to_numpy(copy=True)
    means[labels, np.arange(150)] = np.inf
    assert widths["neighbour"].tolist() == means.argmin(axis=0).tolist()
