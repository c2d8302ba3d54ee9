from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.colors import to_hex
from matplotlib.text import Text
from numpy.testing import assert_allclose
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import pdist, squareform
from sklearn.datasets import make_blobs
from sklearn.decomposition import PCA
from sklearn.metrics import silhouette_samples
from sklearn.preprocessing import scale

import daskval

PLOTS = [f"plot_{name}" for name in ("silhouette", "scores", "ranking", "criteria", "dendrogram", "clusters", "splits")]
pytestmark = [pytest.mark.filterwarnings("error"), pytest.mark.filterwarnings("ignore:Glyph .* missing")]


def drawn_texts(axes):
    figure = np.ravel(axes)[0].figure
    figure.draw_without_rendering()
    hidden = set()
    for axis in (axis for ax in figure.axes for axis in (ax.xaxis, ax.yaxis)):
        low, high = sorted(axis.get_view_interval())
        in_use = len(axis.get_majorticklocs())
        unseen = [tick for at, tick in enumerate(axis.majorTicks) if at >= in_use or not low <= tick.get_loc() <= high]
        hidden |= {label for tick in unseen for label in (tick.label1, tick.label2)}
    return [text for text in figure.findobj(Text) if text.get_visible() and text.get_text() and text not in hidden]


def points(ax):
    return [line.get_xydata() for line in ax.lines]


@pytest.mark.parametrize("name", PLOTS)
def test_takes_and_returns_axes(iris, name):
    _, (left, right) = pyplot.subplots(1, 2)
    assert getattr(iris, name)(ax=left) is left and getattr(daskval, name)(iris, ax=right) is right
    assert left.has_data() and len(pyplot.get_fignums()) == 1


@pytest.mark.parametrize("case", ["iris", "fifty", "hostile"])
def test_no_text_overlaps_or_is_cut_off(case, request):
    result = request.getfixturevalue(case)
    for name in PLOTS:
        if (case, name) != ("hostile", "plot_dendrogram"):
            texts = drawn_texts(getattr(result, name)())
            boxes, page = [text.get_window_extent().padded(-1) for text in texts], texts[0].figure.bbox
            assert all(page.contains(*box.min) and page.contains(*box.max) for box in boxes), name
            assert not [texts[at] for at, box in enumerate(boxes) if box.count_overlaps(boxes) > 1], name


def test_users_text_is_drawn_as_typed(hostile):
    name = "$a^$\x1b]0;x\x07"  # As mathematics, this and "$y^$" would raise.
    shown = {text.get_text() for text in drawn_texts(hostile.plot_clusters(name, columns=["$x^$", "=1+1"]))}
    assert {"$x^$", "=1+1", "$y^$", "_hidden", r"<b>\x1b[1m", "noise"} <= shown
    assert "$y^$: n=45, " in "".join(text.get_text() for text in drawn_texts(hostile.plot_silhouette(name)))


def test_silhouette_plot_draws_scikit_learns_widths(iris, flowers):
    for ax, k in zip(iris.plot_silhouette("ward", [2, 3]), [2, 3], strict=True):
        labels = iris.labels("ward", k)
        widths = silhouette_samples(scale(flowers.iloc[:, :4]), labels)
        for c, (path, tick) in enumerate(zip(ax.collections[0].get_paths(), ax.get_yticklabels(), strict=True)):
            assert_allclose(path.vertices[1:-2:2, 0], np.sort(widths[labels == c])[::-1], atol=1e-7)
            assert tick.get_text() == f"{c}: n={(labels == c).sum()}, {widths[labels == c].mean():.2f}"


def test_a_cluster_keeps_its_colour(iris):
    on_map = [to_hex(line.get_color()) for line in iris.plot_clusters("ward", 5).lines]
    assert len(set(on_map)) == 5
    for ax in (iris.plot_silhouette("ward", 5), iris.plot_splits("ward", [5])):
        assert [to_hex(colour) for colour in ax.collections[0].get_facecolor()] == on_map
    tree = iris.plot_dendrogram("ward", 5)
    bands = zip(tree.texts, tree.collections[1].get_facecolor(), strict=True)
    assert all(to_hex(colour) == on_map[int(text.get_text())] for text, colour in bands)


def test_map_is_the_principal_components_or_classical_scaling(iris, flowers):
    rows, order = scale(flowers.iloc[:, :4]), np.argsort(iris.labels(), kind="stable")
    expected = np.abs(PCA(2).fit_transform(rows))[order]
    assert_allclose(np.abs(np.vstack(points(iris.plot_clusters()))), expected, atol=1e-8)
    from_distances = daskval.compare(squareform(pdist(rows)), 2, "single", metric="precomputed")
    assert_allclose(np.abs(np.vstack(points(from_distances.plot_clusters()))), expected, atol=1e-6)


def test_dendrogram_has_scipys_heights(iris, flowers):
    joins = iris.plot_dendrogram("average", 3).collections[0].get_segments()
    assert_allclose([join[1, 1] for join in joins[::2]], linkage(scale(flowers.iloc[:, :4]), "average")[-29:, 2])


def test_ranking_and_scores_show_the_table(iris):
    table = iris.ranking.query("status == 'ok'").pivot(index="algorithm", columns="k", values="silhouette")
    ax = iris.plot_ranking()
    names = [tick.get_text() for tick in ax.get_yticklabels()]
    assert_allclose(ax.collections[0].get_array().filled(np.nan), table.loc[names])
    assert len(ax.collections[1].get_paths()) == (iris.ranking["status"] == "degenerate").sum() > 0
    assert_allclose(points(iris.plot_scores("ward"))[0], table.loc["ward"].reset_index())


def test_criteria_panels(flowers):
    result = daskval.compare(flowers, range(2, 6), "kmeans", extra_criteria=["gap", "eigengap"])
    rows, (elbow, information, gap, eigenvalues) = result.ranking.sort_values("k"), result.plot_criteria()
    assert_allclose(points(elbow)[0], rows[["k", "distortion"]])
    assert_allclose(points(information), [rows[["k", "aic"]], rows[["k", "bic"]]])
    assert_allclose([np.ptp(bar[:, 1]) / 2 for bar in gap.collections[0].get_segments()], rows["gap_se"])
    assert_allclose(points(eigenvalues)[0][:, 1], result.findings["eigenvalues"])


def test_large_data_is_drawn_in_proportion_with_intervals_and_without_the_data(uneven):
    result = replace(uneven[0], origin=None)
    counts = [len(each) for each in points(result.plot_clusters("single", 3))]
    assert counts[1] / counts[0] == pytest.approx(0.11, abs=0.02) and 10 <= counts[2] <= 20
    heights = [np.ptp(path.vertices[:, 1]) for path in result.plot_silhouette("single", 3).collections[0].get_paths()]
    assert heights[1] / heights[0] == pytest.approx(0.11)
    rough = result.ranking.assign(exact=False, silhouette_low=0.1, silhouette_high=0.9)
    bars = replace(result, ranking=rough).plot_scores("kmeans").collections[0].get_segments()
    assert_allclose(bars, [[[2, 0.1], [2, 0.9]], [[3, 0.1], [3, 0.9]]])


def test_ribbons_are_the_rows_that_clusters_share(iris):
    ribbons = iris.plot_splits("kmeans", [3, 5]).collections[1].get_paths()
    shared = pd.crosstab(iris.labels("kmeans", 3), iris.labels("kmeans", 5)).to_numpy()
    thickness = np.array([path.vertices[7, 1] - path.vertices[0, 1] for path in ribbons])
    assert_allclose(np.sort(thickness) / thickness.sum() * 150, np.sort(shared[shared > 0]))


def test_one_far_row_does_not_flatten_the_map():
    rows = np.vstack([make_blobs(300, centers=[[0, 0], [10, 0]], random_state=0)[0], [[1e6, 0]]])
    ax = daskval.compare(rows, 3, "average").plot_clusters()
    assert ax.get_xlim()[1] < 30 and "1 far out" in ax.get_xlabel()


def test_colours_stay_apart_for_colour_blind_readers(iris):
    from matplotlib.colors import to_rgb

    rgb = np.array([to_rgb(line.get_color()) for line in iris.plot_clusters("ward", 9).lines]) ** 2.2
    # Viénot, Brettel and Mollon's projections for protanopia and deuteranopia, on linear RGB.
    for red, blue in ((0.11238, 0.00401), (0.29275, -0.02234)):
        seen = np.clip(rgb @ np.array([[red, 1 - red, 0], [red, 1 - red, 0], [blue, -blue, 1]]).T, 0, 1) ** (1 / 2.2)
        assert min(np.linalg.norm(a - b) for a, b in combinations(seen, 2)) > 0.1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda result: result.plot_dendrogram("kmeans"), "builds no tree"),
        (lambda result: result.plot_silhouette(k=99), "No candidate has"),
        (lambda result: result.plot_silhouette(k=[2, 3], ax=pyplot.gca()), "has 2 panels"),
        (lambda result: result.plot_criteria(criteria="gap"), "extra_criteria"),
        (lambda result: result.plot_ranking("note"), "no numeric column"),
        (lambda result: result.plot_scores("nope"), "no algorithm 'nope'"),
        (lambda result: result.plot_clusters(columns=["sepal_width"]), "two different"),
    ],
)
def test_bad_requests_say_why(iris, call, message):
    with pytest.raises(ValueError, match=message):
        call(iris)
