import shutil
from itertools import islice

import cv2
import numpy as np
import pytest
import torch
from safetensors import safe_open
from safetensors.torch import load_file

from stct_ros.cli.main import main
from stct_ros.trackers import create_tracker
from stct_ros.training.classes import Example, find_classes, read_examples
from stct_ros.training.classifier import ClassifierTraining
from stct_ros.training.run import Plan
from support import write_classes


@pytest.fixture
def photos(tmp_path):
    return write_classes(tmp_path / "photos")


def train(photos, out, steps=1):
    return main(["train", "cnn_pf", str(photos), "--out", str(out), "--steps", str(steps)])


def test_a_run_is_resumed_learns_its_classes_and_gives_the_tracker_its_weights(tmp_path, capsys):
    photos, out = tmp_path / "photos", tmp_path / "new/mine.safetensors"
    write_classes(photos / "train")
    for file in write_classes(photos / "test", 8).glob("*/*"):
        cv2.imwrite(str(file), cv2.imread(str(file))[::-1, ::-1])
    plan = Plan(photos, out, steps=80, checkpoint_steps=2, device="cpu")
    progress = list(islice(ClassifierTraining(plan).run(), 3))
    assert [bool(it.score) for it in progress] == [False, True, False]
    assert progress[1].score != "accuracy 100.0%"
    assert train(photos, out, 80) == 0
    printed = capsys.readouterr().out
    assert "40 photos to train on, and 16 held out\nResuming after step 2 of 80" in printed
    assert "held out: accuracy 100.0%" in printed
    assert "cnn_pf.weights_file" in printed
    with safe_open(out, "pt") as stored:
        assert stored.metadata()["held_out"] == "accuracy 100.0%"
    tensors = load_file(out)
    assert {it.dtype for it in tensors.values()} == {torch.float16}
    mine = create_tracker("cnn_pf", "cpu", weights_file=out)
    assert torch.equal(mine._pretrained.hidden.weight, tensors["features.hidden.weight"].float())


def test_without_a_test_folder_each_class_holds_out_some_of_its_photos(photos):
    names, trained, held_out = find_classes(photos)
    assert (names, len(trained), [it.label for it in held_out]) == (
        ["level", "upright"],
        38,
        [0, 1],
    )
    assert not set(trained) & set(held_out)
    assert all(it.file.parent.name == names[it.label] for it in trained + held_out)


def test_a_class_named_train_is_a_class_and_clutter_is_passed_over(photos):
    (photos / "level").rename(photos / "train")
    shutil.copytree(photos / "train", photos / ".thumbnails")
    (photos / "empty").mkdir()
    for name in ("README.md", "train/Thumbs.db", "train/._0.png"):
        (photos / name).write_text("?")
    (photos / "train/1.png").rename(photos / "train/1.PNG")
    names, trained, held_out = find_classes(photos)
    assert (names, len(trained + held_out)) == (["train", "upright"], 40)


@pytest.mark.parametrize(
    "saved",
    [
        lambda grey: grey,
        lambda grey: grey.astype(np.uint16) * 257,
        lambda grey: np.dstack([grey, grey, grey, 255 + 0 * grey]),
        lambda grey: grey.repeat(3, 0).repeat(2, 1),
    ],
    ids=["grey", "16-bit", "alpha", "larger"],
)
def test_photos_as_tools_save_them_are_read_alike(tmp_path, saved):
    grey = np.random.default_rng(0).integers(0, 256, (32, 32), np.uint8)
    cv2.imwrite(str(tmp_path / "a.png"), saved(grey))
    images, _ = read_examples([Example(tmp_path / "a.png", 0)])
    assert np.array_equal(images[0], np.dstack([grey] * 3))


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (shutil.rmtree, "is not a folder"),
        (lambda it: shutil.rmtree(it / "level"), "in 1 class folders"),
        (lambda it: (it / "level/3.png").write_text("?"), "3.png is not a readable image"),
        (lambda it: [file.unlink() for file in sorted(it.glob("level/*"))[1:]], "one photo"),
    ],
)
def test_a_bad_folder_is_named(photos, tmp_path, capsys, spoil, reason):
    spoil(photos)
    assert train(photos, tmp_path / "out") == 1
    assert reason in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_a_held_out_class_that_is_never_trained_on_is_named(tmp_path):
    write_classes(tmp_path / "Train")
    (write_classes(tmp_path / "Val", 1) / "level").rename(tmp_path / "Val/flat")
    with pytest.raises(ValueError, match=r"does not train on: \['flat'\]"):
        find_classes(tmp_path)


def test_the_checkpoint_of_other_classes_is_left_alone(photos, tmp_path, capsys):
    assert train(photos, tmp_path / "out") == 0
    before = (tmp_path / "out.checkpoint").read_bytes()
    shutil.copytree(photos / "level", photos / "third")
    assert train(photos, tmp_path / "out", 2) == 1
    assert "not a checkpoint of this run" in capsys.readouterr().err
    assert (tmp_path / "out.checkpoint").read_bytes() == before
