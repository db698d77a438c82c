"""report.html, in a real browser."""

import base64
import json
import shutil

import cv2
import numpy as np
import pytest

from recordings import SCENE, BagMaker
from stct_ros.cli.main import main
from support import write_sequence

HOSTILE = '<img src=x onerror=alert(1)> & "co"\''


@pytest.fixture
def report(browser, tmp_path):
    """Evaluates, and opens a copy of the page that stands alone. Nothing may go wrong in it."""
    page, faults = browser.new_page(), []
    alone = tmp_path / "alone/report.html"
    page.on("request", lambda it: it.url.startswith((alone.as_uri(), "data:")) or faults.append(it))
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda it: faults.append(str(it)))

    def show(*words, status=0):
        assert main(["eval", *map(str, words), "--out", str(tmp_path / "out")]) == status
        alone.parent.mkdir(exist_ok=True)
        shutil.copy(tmp_path / "out/report.html", alone)
        page.goto(alone.as_uri())
        return page, json.loads((tmp_path / "out/scores.json").read_text())

    yield show
    page.close()
    assert faults == []


@pytest.fixture
def dataset(tmp_path):
    """Three sequences, and results that leave the target of each at another frame."""
    (tmp_path / "theirs").mkdir()
    for name, leaves in (("b2", 3), ("b10", 12), (HOSTILE, 7)):
        write_sequence(tmp_path / "data" / name, frames=14)
        lines = (tmp_path / "data" / name / "groundtruth_rect.txt").read_text().splitlines()
        boxes = lines[:leaves] + ["11,171,48,48"] * (14 - leaves)
        (tmp_path / f"theirs/{name}.txt").write_text("\n".join(boxes))
    (tmp_path / "data/attributes.tsv").write_text("b2\tOCC\nb10\tOCC,FM\n")
    return tmp_path / "data", "--tracker", "csrt", "--results", f"<b>x={tmp_path / 'theirs'}"


def column(page, table, place=1):
    cells = page.locator(f"#{table} tbody tr > :nth-child({place})")
    return [it.strip() for it in cells.all_inner_texts()]


def titles(page):
    return page.locator(".plot figcaption").all_inner_texts()


def test_the_plots_and_tables_show_the_scores(report, dataset):
    page, scores = report(*dataset)
    trackers = scores["trackers"]
    assert column(page, "means") == ["csrt", "<b>x"]
    assert column(page, "means", 2) == [f"{it['auc']:.3f}" for it in trackers.values()]
    assert titles(page) == ["Success", "Precision", "Accuracy against speed"]
    drawn = page.locator(".plot polyline").first.evaluate("it => [...it.points].map(p => p.y)")
    assert 1 - np.array(drawn) / 240 == pytest.approx(trackers["<b>x"]["success_curve"], abs=0.001)
    assert column(page, "attributes") == ["occlusion (OCC)", "fast motion (FM)"]
    assert column(page, "attributes", 4) == [f"{it / 14 * 20 / 21:.3f}" for it in (7.5, 12)]
    record = page.inner_text("#record")
    for fact in (f"opencv {cv2.__version__}", "doubt_timeout=0.5", *trackers["csrt"]["machines"]):
        assert fact in record
    page.set_viewport_size({"width": 375, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 375


def test_sequences_sort_by_name_and_by_any_figure(report, dataset):
    page, _ = report(*dataset)
    headings = page.locator("#sequences thead button")
    headings.first.click()
    assert column(page, "sequences") == [HOSTILE, "b2", "b10"]
    headings.last.click()
    assert column(page, "sequences") == ["b2", HOSTILE, "b10"]
    page.select_option("#figure", label="missed: share of visible frames with overlap under 0.1")
    assert column(page, "sequences", 4) == [f"{it / 14:.3f}" for it in (2, 7, 11)]
    headings.last.press("Enter")
    assert column(page, "sequences") == ["b2", HOSTILE, "b10"]
    page.get_by_role("link", name=HOSTILE).click()
    assert page.inner_text(":target h3").startswith(HOSTILE)


def test_a_loss_has_the_picture_of_its_frame(report, dataset):
    page, _ = report(*dataset, "--sequences", "b10")
    captions = page.locator(".moment figcaption").all_inner_texts()
    assert captions == [
        "Frame 0: the start",
        "Frame 12: <b>x is TRACKING off the target, and is not back for 2 frames",
    ]
    picture = page.locator(".moment image").last
    url = picture.get_attribute("href")
    page.evaluate("url => Object.assign(new Image(), {src: url}).decode()", url)
    found = cv2.imdecode(np.frombuffer(base64.b64decode(url.split(",")[1]), np.uint8), 1)
    x, y, width, height = (int(picture.get_attribute(it)) for it in ("x", "y", "width", "height"))
    views = [SCENE.frame(it)[y : y + height, x : x + width] for it in range(14)]
    assert np.argmin([cv2.norm(cv2.resize(it, found.shape[1::-1]), found) for it in views]) == 12
    # The overlap is full until then, and only `csrt` has a confidence.
    filled = "(it, x) => it.isPointInFill(new DOMPoint(x * 500 / 14, 10))"
    area = page.locator(".overlap").last
    assert [area.evaluate(filled, it) for it in (11.5, 12.5)] == [True, False]
    assert page.locator(".confidence").count() == 1


def test_vot_has_its_own_plot_and_failures_are_shown(report, dataset):
    options = *dataset[:3], "--protocol", "vot"
    page, scores = report(*options)
    assert titles(page) == ["Accuracy and robustness", "Accuracy against speed"]
    down = float(page.locator(".plot circle").first.get_attribute("cy"))
    assert 1 - down / 240 == pytest.approx(scores["trackers"]["csrt"]["accuracy"], abs=0.001)
    (dataset[0] / HOSTILE / "img/3.png").unlink()
    page, _ = report(*options, status=1)
    assert f"{HOSTILE} has 13 frames but 14 lines" in page.inner_text("#problems")
    assert (titles(page), column(page, "means", 2)) == ([], ["-"])


def test_sequence_figures_are_shown_when_the_only_other_sequence_fails(report, dataset):
    (dataset[0] / "b2/img/3.png").unlink()

    page, scores = report(*dataset[:3], "--sequences", "b2", "b10", status=1)

    auc = scores["trackers"]["csrt"]["sequences"]["b10"]["auc"]
    assert column(page, "sequences") == ["b10", "b2"]
    assert column(page, "sequences", 3) == [f"{auc:.3f}", "failed"]
    page.select_option("#figure", label="labeled: frames with truth, of all frames")
    assert column(page, "sequences", 3) == ["14/14", "failed"]


def test_a_bag_without_truth_shows_states_losses_and_disagreement(report, tmp_path):
    with BagMaker(tmp_path / "run") as bag:
        for step in range(12):
            bag.image(step)
            bag.array("/robot", step, *[SCENE.box(step)] * (step < 8))
    page, _ = report(tmp_path / "run", "--tracker", "csrt", "--results", "/robot")
    headings = page.locator("#means thead th").all_inner_texts()
    assert "AUC" not in headings
    assert column(page, "means", headings.index("losses") + 1) == ["0.0", "1.0"]
    assert page.locator(".moment figcaption").last.inner_text() == (
        "0.40 s, stamp 1800000000.523457: csrt is disputed for 4 frames; "
        "robot is LOST, and is not back for 4 frames"
    )
    for kind, count in (("band.lost", 1), ("band.disputed", 1), ("confidence", 2), ("overlap", 0)):
        assert page.locator(f".story .{kind}").count() == count
