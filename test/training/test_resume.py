import shutil

import cv2
import pytest
import torch

from stct_ros.cli.main import main
from support import write_classes, write_photos


@pytest.fixture
def finished_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_classes(tmp_path / "photos")
    assert run_training() == 0
    return tmp_path


def run_training(*options, tracker="cnn_pf", photos="photos"):
    return main(["train", tracker, photos, "--out", "out", "--steps", "1", *options])


def remove_fingerprint():
    checkpoint = torch.load("out.checkpoint", weights_only=True)
    torch.save({key: checkpoint[key] for key in ("step", "seconds", "parts")}, "out.checkpoint")


def test_other_photos_with_the_same_names_are_refused(finished_run, capsys):
    weights = (finished_run / "out").read_bytes()
    cv2.imwrite("photos/level/0.png", 255 - cv2.imread("photos/level/0.png"))

    assert run_training("--steps", "2") == 1
    assert "trained on other photos" in capsys.readouterr().err
    assert (finished_run / "out").read_bytes() == weights


@pytest.mark.usefixtures("finished_run")
def test_other_seed_is_refused(capsys):
    assert run_training("--seed", "1") == 1
    assert "with --seed 0, not 1" in capsys.readouterr().err


def test_other_tracker_is_refused(finished_run, capsys):
    write_photos(finished_run / "masked")

    assert run_training(tracker="stct_fast", photos="masked") == 1
    assert "for cnn_pf, not stct_fast" in capsys.readouterr().err


@pytest.mark.usefixtures("finished_run")
def test_copied_photos_resume(capsys):
    shutil.copytree("photos", "copy", copy_function=shutil.copyfile)

    assert run_training("--steps", "2", photos="copy") == 0
    assert "Resuming after step 1" in capsys.readouterr().out


@pytest.mark.usefixtures("finished_run")
def test_checkpoint_without_fingerprint_resumes_with_a_warning(capsys):
    remove_fingerprint()

    assert run_training("--steps", "2") == 0
    assert "does not record its photos and seed" in capsys.readouterr().err


def test_checkpoint_without_fingerprint_is_refused_for_another_photo_count(finished_run, capsys):
    remove_fingerprint()
    (finished_run / "photos/level/0.png").unlink()

    assert run_training() == 1
    assert "on 38 photos, not 37" in capsys.readouterr().err


def test_deleted_weights_are_written_again(finished_run):
    (finished_run / "out").unlink()

    assert run_training() == 0
    assert (finished_run / "out").is_file()


@pytest.mark.usefixtures("finished_run")
def test_output_among_the_photos_is_refused(capsys):
    assert run_training("--out", "photos/level/new.png") == 1
    assert "would count as part of the source" in capsys.readouterr().err
