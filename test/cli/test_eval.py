import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from unittest import mock

import cv2
import pytest
import torch

from stct_ros.cli.main import main
from stct_ros.evaluation import entrants
from stct_ros.evaluation.store import load_track
from support import SMALL_STCT, write_sequence, write_video


@pytest.fixture
def dataset(tmp_path):
    write_sequence(tmp_path / "data/one")
    scene = write_sequence(tmp_path / "data/group/two", seed=1)
    for image in (tmp_path / "data/group/two/img").iterdir():
        image.unlink()
    (tmp_path / "data/group/two/img").rmdir()
    write_video(tmp_path / "data/group/two/video.mp4", [scene.frame(it) for it in range(8)])
    return tmp_path / "data"


def evaluate(dataset, out, *options, status=0, tracker="csrt"):
    command = ["eval", dataset, "--tracker", tracker, "--protocol", "ope", "--out", out, *options]
    assert main(list(map(str, command))) == status
    return scores_in(out)[tracker]


def scores_in(out):
    return json.loads((out / "scores.json").read_text())["trackers"]


def untimed(scores):
    if not isinstance(scores, dict):
        return scores
    return {key: untimed(it) for key, it in scores.items() if not key.endswith("_ms")}


def test_scores_are_means_over_sequences(dataset, tmp_path, capsys):
    scores = evaluate(dataset, tmp_path / "out")
    each = scores["sequences"]
    assert sorted(each) == ["group/two", "one"]
    assert scores["auc"] == pytest.approx((each["one"]["auc"] + each["group/two"]["auc"]) / 2)
    assert 0.8 < scores["auc"] < 0.953
    assert scores["precision"] == scores["success"] == 1
    assert f"{scores['auc']:.3f}" in capsys.readouterr().out


def test_a_run_resumes_unless_something_changed(dataset, tmp_path):
    first = evaluate(dataset, tmp_path / "out", "--sequences", "one")["sequences"]["one"]
    # Equal times show that the stored track was used.
    assert evaluate(dataset, tmp_path / "out")["sequences"]["one"] == first
    changed = evaluate(dataset, tmp_path / "out", "--set", "doubt_timeout=1")
    assert changed["sequences"]["one"] != first
    assert evaluate(dataset, tmp_path / "out")["sequences"]["one"] == first
    (dataset / "one/img/8.png").write_bytes((dataset / "one/img/1.png").read_bytes())
    assert evaluate(dataset, tmp_path / "out")["sequences"]["one"]["auc"] < first["auc"]


@pytest.mark.parametrize("change", ["versions", "code_digest"])
def test_another_version_never_reuses_results(dataset, tmp_path, monkeypatch, change):
    evaluate(dataset, tmp_path / "out")
    monkeypatch.setattr(entrants, change, lambda: {"stct_ros": "99"})
    evaluate(dataset, tmp_path / "out")
    assert len(list((tmp_path / "out/tracks/csrt").glob("one.*.json"))) == 2


def test_corrected_truth_is_scored_anew_and_a_damaged_result_is_run_again(dataset, tmp_path):
    first = evaluate(dataset, tmp_path / "out")["sequences"]
    (stored,) = (tmp_path / "out/tracks/csrt/group").iterdir()
    stored.write_bytes(stored.read_bytes()[:99])
    truth = dataset / "one/groundtruth_rect.txt"
    truth.write_text("".join(truth.read_text().splitlines(True)[:-1]) + "1,1,9,9")
    second = evaluate(dataset, tmp_path / "out")["sequences"]
    assert (second["one"]["missed"], second["one"]["mean_ms"]) == (1 / 8, first["one"]["mean_ms"])
    assert untimed(second["group/two"]) == untimed(first["group/two"])


def test_a_track_of_the_first_release_opens(tmp_path):
    track = {"boxes": [[1, 2, 3, 4]], "confidences": [1], "states": ["TRACKING"], "seconds": [2]}
    record = {"format_version": 1, "sequence": "a", "protocol": "ope", "track": track}
    (tmp_path / "a.json").write_text(json.dumps(record))
    assert vars(load_track(tmp_path / "a.json")).items() >= track.items()


def test_jobs_and_a_cluster_give_the_same_scores(dataset, tmp_path):
    distributed = pytest.importorskip("distributed")
    options = "--protocol", "vot_noise", "--repeats", 2, "--tracker", "csrt"
    options += ("--set", "first_iterations=5")

    def scored(name, *where):
        evaluate(dataset, tmp_path / name, *options, *where, tracker="stct_fast")
        tracks = (tmp_path / name / "tracks").rglob("*.json")
        return untimed(scores_in(tmp_path / name)), {it.name: load_track(it).boxes for it in tracks}

    alone = scored("alone")
    assert len(alone[1]) == 8
    assert scored("jobs", "--jobs", 2) == alone
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 2}
    # Dask leaves its allocator settings in this environment, where they would slow later tests.
    with mock.patch.dict(os.environ), distributed.LocalCluster(n_workers=2, **local) as cluster:
        assert scored("cluster", "--scheduler", cluster.scheduler_address) == alone


def test_a_tracker_is_made_under_its_thread_limit(monkeypatch):
    torch.set_num_threads(2)
    monkeypatch.setattr(entrants, "create_tracker", lambda *_: torch.get_num_threads())
    assert entrants.Entrant("stct", "stct", {}, threads=1).create() == 1


def test_a_job_that_kills_its_process_costs_no_other(dataset, tmp_path, monkeypatch):
    shutil.copytree(dataset / "one", dataset / "bad")
    for file in (dataset / "bad/img").iterdir():
        cv2.imwrite(str(file), cv2.imread(str(file))[:160])
    plugin = tmp_path / "fragile-1.dist-info"
    plugin.mkdir()
    (plugin / "METADATA").write_text("Name: fragile\nVersion: 1\n")
    (plugin / "entry_points.txt").write_text("[stct_ros.trackers]\nfragile = scripted:Fragile\n")
    monkeypatch.setenv("PYTHONPATH", f"{tmp_path}:{Path(__file__).parents[1]}", prepend=":")
    command = "-m", "stct_ros.cli", "eval", dataset, "--tracker", "fragile", "--jobs", "2"
    assert subprocess.run([sys.executable, *command], cwd=tmp_path, check=False).returncode == 1
    scores = scores_in(tmp_path / "results")["fragile"]
    assert scores["failed"] == {"bad": "its process ended: Killed"}
    assert list(scores["sequences"]) == ["group/two", "one"]


def test_one_run_compares_settings_over_seeds(dataset, tmp_path):
    small = [word for name, it in SMALL_STCT.items() for word in ("--set", f"{name}={it}")]
    options = (
        "--tracker",
        "um=stct:masks=false,seed=5",
        "csrt",
        "--repeats",
        2,
        "--sequences",
        "one",
    )
    evaluate(dataset, tmp_path, *options, *small, tracker="stct")
    scores = scores_in(tmp_path)
    masks = {name: it["parameters"].get("masks") for name, it in scores.items()}
    assert masks == {"stct": True, "um": False, "csrt": None}
    errors = {name: [it["centre_error"] for it in scores[name]["repeats"]] for name in scores}
    assert len({*errors["stct"], *errors["um"]}) == 4
    assert scores["um"]["centre_error"] == pytest.approx(sum(errors["um"]) / 2)
    assert len(list((tmp_path / "tracks/csrt").iterdir())) == 1  # it has no seed


def test_attributes_are_means_over_their_sequences(dataset, tmp_path):
    (dataset / "attributes.tsv").write_text("one\tIV,SV\n")
    (dataset / "group/attributes.tsv").write_text("two\tSV\n")
    scores = evaluate(dataset, tmp_path / "out", "--protocol", "sre")
    found = {name: (it["auc"], it["sequences"]) for name, it in scores["attributes"].items()}
    assert found == {"IV": (scores["sequences"]["one"]["auc"], 1), "SV": (scores["auc"], 2)}


def test_other_trackers_files_are_scored_beside_ours(dataset, tmp_path, capsys):
    (theirs := tmp_path / "Perfect/times").mkdir(parents=True)
    shutil.copy(dataset / "one/groundtruth_rect.txt", theirs.parent / "One_perfect.txt")
    evaluate(dataset, tmp_path / "out", "--results", theirs.parent, status=1)
    assert "Perfect has no mean, as group/two failed" in capsys.readouterr().err
    lines = (dataset / "group/two/groundtruth_rect.txt").read_text().splitlines()
    (theirs.parent / "two.txt").write_text("\n".join(lines[:6]))
    evaluate(dataset, tmp_path / "out", "--results", theirs.parent, status=1)
    assert "group/two has 8 frames but 6 lines in" in capsys.readouterr().err
    (theirs.parent / "two.txt").write_text("\n".join([*lines[:6], "0,0,0,0", "nan,nan,nan,nan"]))
    (theirs / "two_time.txt").write_text("1\n" + "0.02\n" * 7)
    assert evaluate(dataset, tmp_path / "out", "--results", theirs.parent)["success"] == 1
    perfect = scores_in(tmp_path / "out")["Perfect"]
    assert perfect["sequences"]["one"]["auc"] == 20 / 21
    assert (perfect["missed"], perfect["false_track"]) == (1 / 8, 0)
    assert perfect["mean_ms"] == pytest.approx(20)


def test_several_datasets_keep_their_names(dataset, tmp_path):
    assert (
        main(
            [
                "eval",
                f"{dataset}/one",
                f"{dataset}/group",
                "--tracker",
                "csrt",
                "--out",
                str(tmp_path),
            ]
        )
        == 0
    )
    assert list(scores_in(tmp_path)["csrt"]["sequences"]) == ["one", "group/two"]


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        (["--tracker", "csrt=stct"], "two trackers are called csrt"),
        (["--tracker", "kcf"], "there is no tracker 'kcf'"),
        (["--tracker", "csrt:speed=9"], "there is no parameter 'speed'"),
        (["--results", "nowhere"], "nowhere does not exist"),
        (["--results", ".", "--protocol", "tre"], "can be scored under ope"),
        (["--repeats", "9999"], "at most 100"),
        (["--start", "3"], "are for a recording"),
        (["--sequences", "three"], "there is no sequence 'three'"),
        (["--protocol", "cutaway"], "needs at least two"),
    ],
)
def test_a_bad_command_names_its_fault(dataset, tmp_path, capsys, options, reason):
    command = ["eval", str(dataset / "one"), "--tracker", "csrt", "--out", str(tmp_path / "out")]
    assert main([*command, *options]) == 1
    assert reason in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(("name", "other"), [("one", "group/two"), ("group/two", "one")])
@pytest.mark.parametrize("lines", [7, 9])
def test_a_wrong_count_is_named_and_never_hidden_in_a_mean(
    dataset, tmp_path, capsys, name, other, lines
):
    (dataset / name / "groundtruth_rect.txt").write_text("131,91,48,48\n" * lines)
    scores = evaluate(dataset, tmp_path / "out", status=1)
    assert f"{name} has 8 frames but {lines} lines of truth" in capsys.readouterr().err
    assert "auc" not in scores
    assert list(scores["sequences"]) == [other]


def test_a_folder_without_sequences_is_an_error(tmp_path, capsys):
    assert main(["eval", str(tmp_path), "--out", str(tmp_path / "out")]) == 1
    assert "there is no groundtruth_rect.txt" in capsys.readouterr().err


def test_stct_on_real_sequences(sequences, tmp_path):
    options = ["--sequences", "Deer"]
    scores = evaluate(sequences / "otb", tmp_path, *options, tracker="stct")
    assert min(it["auc"] for it in scores["sequences"].values()) > 0.68
