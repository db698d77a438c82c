"""`pytest -m gpu`: CUDA's results, held to the CPU's."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from stct_ros.trackers import State, create_tracker
from stct_ros.training.classifier import ClassifierTraining
from stct_ros.training.matcher import MatcherTraining
from stct_ros.training.run import Plan
from support import Scene, lose, overlap, write_classes, write_photos

pytestmark = [
    pytest.mark.gpu,
    pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device"),
]
SCENE = Scene()
each_tracker = pytest.mark.parametrize("name", ["stct", "stct_fast", "cnn_pf"])


def run(tracker, frames=30):
    """(frames, 5): each box and its confidence."""
    tracker.init(SCENE.frame(0), SCENE.box(0))
    estimates = [tracker.update(SCENE.frame(step)) for step in range(1, frames + 1)]
    return np.array([(*it.box, it.confidence) for it in estimates])


def assert_agree(name, first, second):
    # Rounding changes which particles survive, so cnn_pf's runs part as two seeds do.
    pixels, confidence = (4, 0.15) if name == "cnn_pf" else (1, 0.03)
    assert first[:, :4] == pytest.approx(second[:, :4], abs=pixels)
    assert first[:, 4] == pytest.approx(second[:, 4], abs=confidence)


def learner(name, device):
    return create_tracker(name, device, **({"update_threshold": 1} if name == "cnn_pf" else {}))


@each_tracker
def test_cuda_agrees_with_the_cpu(name):
    assert_agree(name, run(learner(name, "cuda")), run(learner(name, "cpu")))


@each_tracker
def test_a_lost_target_is_found_again(name):
    tracker = create_tracker(name, "cuda")
    run(tracker)
    lose(tracker, SCENE.background)
    found = [tracker.update(SCENE.frame(0)) for _ in range(30)][-1]
    assert found.state is State.TRACKING
    assert overlap(found.box, SCENE.box(0)) > 0.6


@each_tracker
def test_new_targets_take_no_more_memory_and_owe_nothing_to_the_old(name):
    tracker, reserved = learner(name, "cuda"), []
    first = run(tracker)
    for _ in range(12):
        assert_agree(name, run(tracker), first)
        reserved.append(torch.cuda.memory_reserved())
    assert max(reserved[6:]) <= 1.1 * max(reserved[:6])


@each_tracker
def test_trackers_in_several_threads_leave_each_other_alone(name):
    alone, trackers = run(learner(name, "cuda")), [learner(name, "cuda") for _ in range(3)]
    with ThreadPoolExecutor(3) as pool:
        for result in pool.map(run, trackers):
            assert_agree(name, result, alone)


def test_pretraining_runs_on_cuda(tmp_path):
    plan = Plan(write_classes(tmp_path / "photos"), tmp_path / "out", 80, 80, device="cuda")
    assert list(ClassifierTraining(plan).run())[-1].score == "accuracy 100.0%"
    assert create_tracker("cnn_pf", "cpu", weights_file=plan.out)


def test_training_runs_on_cuda(tmp_path):
    plan = Plan(write_photos(tmp_path / "photos"), tmp_path / "out", 3, 3, device="cuda")
    assert not list(MatcherTraining(plan).run())[-1].score.startswith("IoU 0.000")
    assert create_tracker("stct_fast", "cpu", matcher_file=plan.out)
