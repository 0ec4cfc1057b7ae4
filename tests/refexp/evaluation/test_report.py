import dataclasses
import html
import json
import os
import re
import shutil
import subprocess

import pytest

import refexp
from refexp.evaluation import cards, report
from refexp_core.scene import Expression
from tests.refexp.prediction.runs import picture_of, shapes_run

MARKUP = '</q><script>document.title = "ran"</script><img src=x> $x^$ & "cube"'

# The report may run no script, so a page around it does the looking.
INSPECTOR = """<iframe src="report.html" width="1000"></iframe><pre></pre><script>
onload = () => {
  const page = frames[0].document, all = selector => [...page.querySelectorAll(selector)];
  const texts = selector => all(selector).map(element => element.textContent);
  document.querySelector("pre").textContent = JSON.stringify({
    title: page.title, setting: texts("#setting dd"), accuracy: texts("#accuracy dd"),
    categories: texts("#by-category td:first-child"), kinds: texts("#by-kind td:first-child"),
    errors: all("details").map(d => [...d.querySelectorAll("q")].map(q => q.textContent)),
    unfilled: all("img, svg").map(e => e.parentNode.clientWidth - e.clientWidth),
    pictures: all("svg").map(svg => getComputedStyle(svg).backgroundImage.slice(0, 20)),
    dead: all("a").filter(a => !page.querySelector(a.getAttribute("href"))).length,
    filtered: all("input").map(button => (button.click(), [
      button.id, all("#errors figure").filter(e => e.checkVisibility()).length])),
    right: texts("#right q"), wrong: texts("#wrong q"),
    widths: all("img").map(image => image.naturalWidth), scripts: all("script").length,
    addresses: all("[src], [href]").map(e => (e.getAttribute("src") ?? e.getAttribute("href"))[0]),
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
  });
};</script>"""


def in_chromium(folder):
    (folder / "inspector.html").write_text(INSPECTOR)
    flags = [
        *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
        *("--disable-background-networking", "--disable-component-update"),
        *("--allow-file-access-from-files", f"--user-data-dir={folder}/profile", "--dump-dom"),
        *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
    ]
    command = ["chromium", *flags, (folder / "inspector.html").as_uri()]
    page = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout
    return json.loads(html.unescape(re.search("<pre>(.*?)</pre>", page)[1]))


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not installed")
def test_a_browser_shows_accuracies_and_galleries_and_users_text_as_text(
    tmp_path_factory, tmp_path
):
    run, (scene, *_) = shapes_run(tmp_path_factory)
    image = picture_of(run, scene)
    texts = ["the cube", "The left cube"]
    answer, other = (p.answer for p in refexp.load(run.folder).predict(image, texts, scene.boxes))
    expressions = (
        Expression("right", "the cube", tuple(answer), "plain"),
        Expression("wrong", "The left cube", (1,) if other == [0] else (0,), "plain"),
        Expression(MARKUP, MARKUP, (0, 2), MARKUP),
    )
    scene = dataclasses.replace(scene, expressions=expressions, image=str(image))
    summary = refexp.evaluate(run.folder, scenes=[scene], report=tmp_path / "report.html")

    page = in_chromium(tmp_path)
    assert page["title"] == "logic on in memory"
    low, high = (100 * end for end in summary["set_interval"])
    details = f"[{low:.1f}, {high:.1f}] of 3, chance {summary['set_chance']:.1%}"
    assert f"{summary['set_accuracy']:.1%}{details}" in page["accuracy"]
    assert page["categories"] == [MARKUP, "plain"]
    assert (page["right"], sorted(page["wrong"])) == (["the cube"], [MARKUP, "The left cube"])
    assert page["errors"] == [[MARKUP], ["The left cube"]]
    assert page["kinds"] == list(summary["by_kind"]) and "position" in page["kinds"]
    assert (dict(page["filtered"])["kind-all"], dict(page["filtered"])["kind-position"]) == (2, 1)
    assert page["pictures"] == ['url("data:image/jpeg'] * 2
    assert (max(page["unfilled"]), page["dead"]) == (0, 0)
    assert len(page["widths"]) == 3 and min(page["widths"]) > 400
    assert (page["scripts"], page["overflow"], set(page["addresses"])) == (0, 0, {"#", "d"})


def test_the_page_names_the_data_and_shows_a_sample(tmp_path_factory, tmp_path, monkeypatch):
    run, _ = shapes_run(tmp_path_factory)
    monkeypatch.setattr(report, "GALLERY_SIZE", 1)
    monkeypatch.setattr(cards, "MOST_PICTURES", 1)
    summary = refexp.evaluate(run.folder, report=tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    for name, value in {"dataset": "shapes", "split": "val", "features": "patch"}.items():
        assert f"<dt>{name}</dt><dd>{value}</dd>" in page
    for results in (summary, *summary["by_category"].values()):
        assert f"of {results['set_count']}, chance {results['set_chance']:.1%}" in page
    assert 1 <= page.count("<img") <= 2
    errors = round((1 - summary["set_accuracy"]) * summary["set_count"])
    assert page.count("<svg") == errors > 1 == page.count("background-image")
