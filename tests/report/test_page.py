import base64
import html
import re
import shutil
from dataclasses import replace
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist, squareform
from sklearn.datasets import make_blobs

import daskval

ROWS = make_blobs(60, 3, centers=3, random_state=0)[0]
MIXED = pd.DataFrame({"x": np.where(ROWS[:, 1] > 8, np.nan, ROWS[:, 0]), "kind": np.where(ROWS[:, 2] > 0, "a", "b")})
MIXED["flag"], MIXED.loc[::9, "kind"] = ROWS[:, 1] > 2, None
CASES = {
    "precomputed": (squareform(pdist(ROWS)), {"metric": "precomputed"}),
    "gower": (MIXED, {"metric": "gower"}),
    "one column": (ROWS[:, :1], {}),
    "cosine": (ROWS.astype(np.float32), {"metric": "cosine"}),
    "jaccard": (ROWS > 1, {"metric": "jaccard"}),
    "haversine": (ROWS[:, :2] / 20, {"metric": "haversine"}),
    "function": (ROWS, {"metric": lambda a, b: np.abs(a - b).max()}),
    "one component": (ROWS, {"pca": 1}),
    "gaps": (pd.DataFrame(np.where(ROWS > 9.5, np.nan, ROWS)[:, :2]), {"missing": "impute", "criterion": "bic"}),
}


def tags(page):
    found, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.append((tag, dict(attributes)))
    parser.feed(page)
    return found


def pictures(page):
    sources = [attributes["src"] for tag, attributes in tags(page) if tag == "img"]
    return [ElementTree.fromstring(base64.b64decode(source.partition(",")[2])) for source in sources]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("case", CASES)
def test_every_kind_of_result_reports_after_loading(case, tmp_path):
    data, options = CASES[case]
    result = daskval.compare(data, 3, "average", **options)
    result.save(tmp_path)
    loaded = daskval.load(tmp_path, options["metric"] if case == "function" else None)
    assert len(pictures(loaded.report())) == 4
    assert sum(len(line.get_xdata()) for line in loaded.plot_clusters().lines) == 60
    assert np.ravel(loaded.plot_criteria())[0].has_data() and loaded.plot_splits().has_data()
    pd.testing.assert_frame_equal(loaded.profile(), result.profile())


@pytest.mark.filterwarnings("error")
def test_all_failed(tmp_path):
    daskval.compare(ROWS[:4], [5, 6], ["ward", "pam"]).save(tmp_path)
    result = daskval.load(tmp_path)
    assert "every one failed" in result.report() and "every one failed" in result._repr_html_()
    assert len(result.plot_ranking().collections[1].get_paths()) == 4
    assert not result.plot_scores().lines and result.plot_criteria().get_xlabel() == "k"
    for method in (result.profile, result.plot_silhouette, result.plot_clusters, result.plot_dendrogram):
        with pytest.raises(ValueError, match="at k=5 failed"):
            method()


def test_order_size_and_nothing_from_outside(uneven, tmp_path):
    result = uneven[0]
    result.report(tmp_path / "new" / "report.html")
    page = (tmp_path / "new" / "report.html").read_text(encoding="utf-8")
    assert page == result.report() and len(page) < 5e6
    parts = ['id="verdict"', 'id="ranking"', 'class="candidate"', 'id="notes"', 'id="settings"']
    assert sorted(parts, key=page.index) == parts
    links = [value for _, attributes in tags(page) for name, value in attributes.items() if name in ("src", "href")]
    assert links and all(link.startswith("data:") for link in links)
    assert f"a sample of {len(result.kept.rows):,} of the 120,000 rows" in " ".join(page.split())


def test_a_thousand_clusters_stay_under_five_megabytes():
    rng = np.random.default_rng(0)
    result = daskval.evaluate(rng.normal(size=(4000, 3)), {name: rng.integers(1000, size=4000) for name in "ab"})
    assert len(result.report()) < 5e6


def test_the_settings_repeat_the_run(flowers):
    first = daskval.compare(flowers, [2, 4], "clara", metric="minkowski", p=3, exclude="sepal_width", random_state=None)
    call = html.unescape(re.search("<pre>(.*)</pre>", first.report(), re.DOTALL)[1])
    again = eval(call, {"daskval": daskval, "data": flowers})
    assert again.settings == first.settings
    pd.testing.assert_frame_equal(again.ranking, first.ranking)


def test_the_consensus_winner_gets_a_panel(fifty):
    consensus = {"algorithm": "ward", "k": 7, "why": "Just so.", "differs": True}
    page = replace(fifty, findings={"votes": {}, "consensus": consensus}).report()
    assert "<h2>ward at k=7</h2>" in page and "prefer ward at k=7. Just so." in page and len(page) < 5e6


def test_users_text_stays_text(hostile):
    page, cell = hostile.report(), hostile._repr_html_()
    assert [tag for tag, _ in tags(page)].count("script") == 1
    assert not {"b", "script", "img"} & {tag for tag, _ in tags(cell)} and "_&lt;/script&gt;" in cell
    assert not any(tag == "b" or "onerror" in attributes for tag, attributes in tags(page))
    assert all(html.escape(text) in page for text in ("<script>alert(1)</script>", "<img src=x onerror=alert(2)>"))
    assert "$y^$" in {element.text for picture in pictures(page) for element in picture.iter()}


@pytest.mark.services
def test_in_a_browser(iris, hostile, tmp_path):
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium")
    assert chromium, "This test needs chromium on the PATH."
    iris.report(tmp_path / "iris.html")
    hostile.report(tmp_path / "hostile.html")
    with sync_playwright() as playwright:
        page, trouble = playwright.chromium.launch(executable_path=chromium).new_page(offline=True), []
        for event in ("console", "pageerror", "requestfailed"):
            page.on(event, lambda what: trouble.append(what))
        page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
        page.goto((tmp_path / "iris.html").as_uri())
        assert page.locator(".lead").inner_text().startswith("Best: single at k=2")
        assert page.evaluate("[...document.images].every(image => image.complete && image.naturalWidth > 0)")

        def column(number):
            return page.locator(f"#ranking tbody td:nth-child({number})").all_inner_texts()

        for descending in (False, True):
            page.get_by_role("button", name=re.compile(r"^k\W*$")).click()
            assert list(map(int, column(3))) == sorted(iris.ranking["k"], reverse=descending)
        page.get_by_role("button", name="algorithm").click()
        assert column(2) == sorted(iris.ranking["algorithm"])

        shown = page.locator(".candidate:visible")
        assert shown.locator("h2").all_inner_texts() == ["single at k=2"]
        row = page.locator("#ranking tr[data-panel='2']").first
        k = int(row.locator("td").nth(2).inner_text())
        row.click()
        assert shown.locator("h2").all_inner_texts() == [page.locator("nav button").nth(2).inner_text()]
        assert shown.locator(".profile tbody tr").count() == k and shown.locator("img").count() >= 2

        page.goto((tmp_path / "hostile.html").as_uri())
        assert "<script>alert(1)</script>" in page.locator(".candidate:visible .means").inner_text()
        for width in (1280, 400):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert not trouble
