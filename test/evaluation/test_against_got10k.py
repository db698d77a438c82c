"""The same results, scored by `stct eval` and by the got10k toolkit's own experiments."""

import json
from types import SimpleNamespace

import numpy as np
import pytest

from scripted import Scripted, loaded, numbered
from stct_ros.cli.main import main
from stct_ros.evaluation import metrics
from stct_ros.evaluation.driving import run_trial
from stct_ros.evaluation.protocols import plan_trials

experiments = pytest.importorskip("got10k.experiments")


class Listed(list):
    """A dataset as got10k holds one."""

    def __init__(self, sequences):
        super().__init__(sequences.values())
        self.seq_names = list(sequences)


def experiment(kind, folder, **fields):
    """Its constructor would download the benchmark."""
    made = object.__new__(kind)
    vars(made).update(result_dir=str(folder), report_dir=str(folder / "report"), **fields)
    return made


def scored(folder, results, *options):
    command = ["eval", folder / "data", "--results", f"it={results}", "--out", folder / "out"]
    assert main([*map(str, command), *options]) == 0
    return json.loads((folder / "out/scores.json").read_text())["trackers"]["it"]


def lines(array):
    return [",".join(map(str, row)) for row in array]


def test_one_pass(tmp_path):
    random, sequences = np.random.default_rng(0), {}
    (tmp_path / "theirs").mkdir()
    for name, count in (("Short", 20), ("Long", 150)):
        truth = random.integers(10, 60, (count, 4))
        boxes = truth + random.normal(0, (15, 15, 2, 2), truth.shape).round(1)
        numbered(tmp_path / "data" / name, range(count), size=(8, 8), lines=lines(truth))
        (tmp_path / f"theirs/{name}.txt").write_text("\n".join(lines(boxes)))
        sequences[name] = None, truth.astype(float)
    otb = experiment(
        experiments.ExperimentOTB, tmp_path, dataset=Listed(sequences), nbins_iou=21, nbins_ce=51
    )
    otb.plot_curves = lambda names: None
    theirs, ours = otb.report(["theirs"])["theirs"], scored(tmp_path, tmp_path / "theirs")
    assert 0.1 < ours["auc"] < 0.6
    keys = {"auc": "success_score", "precision": "precision_score", "success": "success_rate"}
    keys |= {it: it for it in ("success_curve", "precision_curve")}
    for key, their_key in keys.items():
        assert ours[key] == pytest.approx(theirs["overall"][their_key])
        assert ours["sequences"]["Long"][key] == pytest.approx(
            theirs["seq_wise"]["Long"][their_key]
        )


def test_vot_with_rotated_boxes_at_the_edge_of_the_image(tmp_path, monkeypatch):
    # got10k predates NumPy 2, which has no NaN and mixes no arrays with numbers.
    monkeypatch.setattr(np, "NaN", np.nan, raising=False)
    their_overlap = experiments.vot.poly_iou
    monkeypatch.setattr(experiments.vot, "poly_iou", lambda *it, **by: their_overlap(*it, **by)[0])
    diamond = np.array([10, -20, 30, 0, 0, 30, -20, 10])
    corners = np.array([diamond + np.tile((2 * it, 60), 4) for it in range(80)], float)
    folder = numbered(
        tmp_path / "data/a", range(80), lines=lines(corners + 1), truth="groundtruth.txt"
    )

    def answer(frame, repeat):
        return (
            (0, 0, 9, 9) if frame in (17 + 9 * repeat, 60) else (2 * frame - 9, 45, 30, 37 - repeat)
        )

    starts = []
    tracker = SimpleNamespace(
        name="theirs",
        is_deterministic=False,
        init=lambda file, box: starts.append(file),
        update=lambda file: np.array(answer(files.index(file), starts.count(files[0]) - 1), float),
    )
    files = sorted(map(str, (folder / "img").iterdir()))
    dataset = Listed({"a": (files, corners, {"all": np.ones(80)})})
    dataset._corner2rect = lambda it: it[:, :4]  # the scripted tracker ignores its box
    settings = {"repetitions": 2, "skip_initialize": 5, "burnin": 10, "tags": ["all"]}
    vot = experiment(experiments.ExperimentVOT, tmp_path, dataset=dataset, **settings)
    vot.read_image = False
    vot.run_supervised(tracker)
    theirs = vot.report(["theirs"])["theirs"]
    assert theirs["robustness"] == 2

    (trial,) = plan_trials("vot", loaded(folder)["a"])
    trackers = [Scripted(lambda frame, _, repeat=it: answer(frame, repeat)) for it in (0, 1)]
    ours = metrics.vot_figures([trial.judged(run_trial(trial, it)) for it in trackers])
    assert (ours["accuracy"], ours["failures"]) == pytest.approx((theirs["accuracy"], 2))

    # Their trajectories, made 1-based like the truth file.
    for file in (tmp_path / "theirs").rglob("a_00?.txt"):
        rows = [np.array(it.split(","), float) for it in file.read_text().split()]
        file.write_text(
            "\n".join(lines(it + (np.arange(len(it)) < 2) * (len(it) > 1) for it in rows))
        )
    imported = scored(tmp_path, tmp_path / "theirs", "--protocol", "vot")
    assert (imported["accuracy"], imported["failures"]) == pytest.approx((theirs["accuracy"], 2))
