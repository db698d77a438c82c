from itertools import islice

import cv2
import numpy as np
import pytest
import torch
from safetensors import safe_open

from stct_ros.cli.main import main
from stct_ros.trackers import create_tracker
from stct_ros.trackers.stct_fast.matcher import Answer, Matcher
from stct_ros.training.batches import ClipStream, Truth
from stct_ros.training.clips import Clip
from stct_ros.training.losses import matcher_loss, outcomes
from stct_ros.training.matcher import MatcherTraining
from stct_ros.training.muon import orthogonalised
from stct_ros.training.photos import PhotoFiles, find_photos, read_photo, split_photos
from stct_ros.training.run import Plan
from stct_ros.training.things import Pool
from support import write_photos


@pytest.fixture
def photos(tmp_path):
    return write_photos(tmp_path / "photos")


def train(photos, out, steps):
    return main(["train", "stct_fast", str(photos), "--out", str(out), "--steps", str(steps)])


def test_a_run_is_resumed_and_its_file_tracks(photos, tmp_path, capsys):
    out = tmp_path / "new/mine.safetensors"
    plan = Plan(photos, out, steps=5, checkpoint_steps=2, device="cpu")
    assert [bool(it.score) for it in islice(MatcherTraining(plan).run(), 3)] == [False, True, False]
    assert train(photos, out, 3) == 0
    printed = capsys.readouterr().out
    assert "Resuming after step 2 of 3" in printed
    assert "held out: IoU" in printed
    with safe_open(out, "pt") as stored:
        assert (stored.metadata()["steps"], stored.metadata()["photos"]) == ("3", "10")
    image = cv2.imread(str(photos / "images/0.jpg"))
    mine, shipped = (create_tracker("stct_fast", "cpu", matcher_file=it) for it in (out, ""))
    for tracker in (mine, shipped):
        tracker.init(image, (50, 40, 60, 50))
    assert mine.update(image).confidence < shipped.update(image).confidence


def test_steps_lower_the_loss(photos, tmp_path):
    training = MatcherTraining(Plan(photos, tmp_path / "out", 1000, 1000, device="cpu"))
    clips, training.step = next(ClipStream(training.photos, 2, [0], "").clips()), 100
    losses = [training._learn(clips, torch.Generator().manual_seed(0)) for _ in range(20)]
    assert losses[-1] < 0.5 * losses[0]


@pytest.mark.parametrize(
    ("name", "reason"), [("out", "name a new file"), ("out.checkpoint", "is damaged")]
)
def test_a_file_that_is_not_this_runs_is_left_alone(photos, tmp_path, capsys, name, reason):
    (tmp_path / name).write_text("precious")
    assert train(photos, tmp_path / "out", 1) == 1
    assert reason in capsys.readouterr().err
    assert (tmp_path / name).read_text() == "precious"


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda it: it.unlink(), "12 photos and 0 masks"),
        (lambda it: it.write_text("?"), "not a readable image"),
        (lambda it: cv2.imwrite(str(it), np.zeros((128, 160), np.uint8)), "shows an object"),
        (lambda it: cv2.imwrite(str(it), np.ones((9, 9), np.uint8)), "160x128, but its mask"),
    ],
)
def test_bad_masks_are_named(photos, tmp_path, capsys, spoil, reason):
    for mask in list((photos / "masks").iterdir()):
        spoil(mask)
    assert train(photos, tmp_path / "out", 1) == 1
    assert reason in capsys.readouterr().err


@pytest.mark.parametrize(
    "saved",
    [
        lambda mask: mask // 255,
        lambda mask: mask.astype(np.uint16) // 255,
        lambda mask: mask.astype(np.uint16) * 257,
        lambda mask: np.dstack([0 * mask, 0 * mask, mask // 2]),
        lambda mask: np.dstack([mask, mask, mask, 255 + 0 * mask]),
        lambda mask: np.dstack([0 * mask, 0 * mask, 0 * mask, mask]),
        lambda mask: np.dstack([255 + 0 * mask] * 3 + [mask]),
    ],
    ids=["ones", "16-bit ones", "16-bit", "red", "opaque", "black on clear", "white on clear"],
)
def test_masks_as_tools_save_them_are_read_alike(photos, saved):
    files = find_photos(photos)[0]
    clean = read_photo(files)
    cv2.imwrite(str(files.mask), saved(clean.mask))
    assert np.array_equal(read_photo(files).mask, clean.mask)


def test_held_out_photos_are_apart_and_do_not_depend_on_order(tmp_path):
    photos = [PhotoFiles(tmp_path / f"{it}.jpg", tmp_path / f"{it}.png") for it in range(200)]
    trained, held_out = split_photos(photos)
    assert (len(trained), len(held_out), set(trained + held_out)) == (194, 6, set(photos))
    assert split_photos(photos[::-1])[1] == held_out


def test_clips_show_the_target_in_its_box_and_often_hide_it_in_the_last_view(photos):
    random = np.random.default_rng(0)
    pool = Pool(find_photos(photos), random)
    clips = [Clip(pool, random).views() for _ in range(80)]
    assert 0.3 < np.mean([views[-1].visible < 0.15 for views in clips]) < 0.7
    for view in (it for views in clips for it in views if it.visible > 0.5):
        rows, columns = np.indices(view.mask.shape) / 2 + 0.25
        centre = [np.average(it, weights=view.mask) for it in (columns, rows)]
        assert (view.box[:2] < centre).all()
        assert (centre < view.box[2:]).all()


def test_the_right_answer_has_the_lowest_loss():
    places, box = Matcher().places, torch.tensor([[3.0, 6, 6, 11]])
    truth = Truth(box, torch.ones(1), torch.zeros(1, 4, 14, 14))

    def answer(row, column, box):
        score = torch.full((1, 14, 14), -5.0)
        score[0, row, column] = 5
        boxes = box[:, :, None, None].expand(1, 4, 14, 14)
        return Answer(score, torch.zeros(1, 14, 14), boxes, truth.masks - 5)

    right, *wrong = answer(8, 4, box), answer(4, 8, box), answer(8, 4, box + 1)
    assert all(matcher_loss(right, truth, places) < matcher_loss(it, truth, places) for it in wrong)
    assert [outcomes(it, truth)[0].item() for it in (right, wrong[1])] == pytest.approx([1, 8 / 22])
    assert outcomes(right, truth._replace(visible=torch.zeros(1)))[1].tolist() == [1]


@pytest.mark.parametrize("shape", [(20, 50), (50, 20)])
def test_muon_brings_every_singular_value_near_one(shape):
    matrix = 100 * torch.randn(shape, generator=torch.Generator().manual_seed(0))
    assert torch.linalg.svdvals(orthogonalised(matrix)).tolist() == pytest.approx(
        [1] * 20, abs=0.35
    )
