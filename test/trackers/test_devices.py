"""Features and learning stay on the GPU. Fake CUDA tensors check that without one."""

import pytest
import torch
from torch._subclasses.fake_tensor import FakeTensor, FakeTensorMode
from torch.overrides import TorchFunctionMode

from stct_ros.trackers import State, create_tracker, steps
from stct_ros.trackers.device import resolve_device
from stct_ros.trackers.stct_fast.matcher import Matcher
from stct_ros.trackers.vgg import _shared_vgg
from stct_ros.training.batches import ClipStream, Replay, search
from stct_ros.training.classifier import ClassifierTraining
from stct_ros.training.losses import matcher_loss
from stct_ros.training.photos import find_photos
from stct_ros.training.run import Plan
from support import SMALL_STCT, Scene, write_classes, write_photos

SCENE = Scene()
GPU = torch.device("cuda:0")
needs_cuda_build = pytest.mark.skipif(
    not (torch.backends.cuda.is_built() and hasattr(torch._C, "_set_only_lift_cpu_tensors")),
    reason="needs a CUDA build of torch that can fake a GPU without its driver",
)


@pytest.mark.parametrize(
    ("name", "gpus", "expected"),
    [
        ("auto", 0, "cpu"),
        ("auto", 2, "cuda:0"),
        ("cpu", 2, "cpu"),
        ("cuda:1", 2, "cuda:1"),
        ("cuda", 0, None),
        ("cuda:2", 2, None),
    ],
)
def test_device_names(monkeypatch, name, gpus, expected):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: gpus > 0)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: gpus)
    if expected:
        assert str(resolve_device(name)) == expected
    else:
        with pytest.raises(ValueError, match=f"sees {gpus} GPUs"):
            resolve_device(name)


@pytest.fixture
def fake_gpu():
    # A fake tensor cannot be put into a real parameter, so `Module.to` must make new ones.
    torch.__future__.set_overwrite_module_params_on_conversion(True)
    yield
    torch.__future__.set_overwrite_module_params_on_conversion(False)
    steps.constant.cache_clear()
    _shared_vgg.cache_clear()


class FakeCuda(TorchFunctionMode):
    """CUDA tensors have no values, but mixing them with real CPU tensors raises as it would."""

    def __init__(self):
        super().__init__()
        self.fake = FakeTensorMode(allow_non_fake_inputs=True)
        self.read_back = []

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if function is torch.autograd.backward:  # its engine needs a driver
            assert args[0][0].is_cuda
            return None
        if function is torch.autograd.grad:
            assert args[0][0].is_cuda
            return [torch.zeros_like(it) for it in args[1]]
        if function is torch._fused_adam_:  # it has no fake form
            assert all(it.is_cuda for tensors in args for it in (*tensors, kwargs["lr"]))
            return None
        if args and isinstance(args[0], FakeTensor):
            if function is torch.Tensor.cpu:
                self.read_back.append(tuple(args[0].shape))
                return torch.linspace(0.9, 1, args[0].numel()).view(args[0].shape)
            if function.__name__ in ("__bool__", "__float__", "__int__"):
                return {"__bool__": True, "__float__": 1.0, "__int__": 1}[function.__name__]
        if GPU in (it for it in (*args, *kwargs.values()) if isinstance(it, torch.device)):
            with self.fake:
                return function(*args, **kwargs)
        return function(*args, **kwargs)


@needs_cuda_build
@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.usefixtures("fake_gpu")
def test_stct_stays_on_a_fake_gpu_but_for_one_read(monkeypatch):
    monkeypatch.setattr("stct_ros.trackers.stct.tracker.resolve_device", lambda _: GPU)
    with FakeCuda() as cuda:
        tracker = create_tracker("stct", **SMALL_STCT, first_iterations=2, update_interval=0)
        tracker.init(SCENE.frame(0), SCENE.box(0))
        cuda.read_back.clear()
        assert [tracker.update(SCENE.frame(it)).state for it in (1, 2)] == [State.TRACKING] * 2
    ensemble, scale = tracker._appearance._ensemble, tracker._appearance._scale
    kept = [*ensemble.learners.weights, *ensemble._memory[1], ensemble.members, scale._weight]
    assert all(it.is_cuda for it in kept)
    assert cuda.read_back == [(5 + 16 * 16,)] * 2


@needs_cuda_build
@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.usefixtures("fake_gpu")
def test_stct_fast_runs_its_networks_and_learns_on_a_fake_gpu(monkeypatch):
    monkeypatch.setattr("stct_ros.trackers.stct_fast.tracker.resolve_device", lambda _: GPU)
    with FakeCuda() as cuda:
        tracker = create_tracker("stct_fast", first_views=2, first_iterations=2)
        tracker.init(SCENE.frame(0), SCENE.box(0))
        appearance, first = tracker._appearance, tracker._appearance._recent
        cuda.read_back.clear()
        for step in (1, 2):
            tracker.update(SCENE.frame(step))
            appearance.learn(tracker._best, SCENE.box(step), seconds=1, sure=True)
        appearance.learn(tracker._best, SCENE.box(step), seconds=1, sure=True)
        appearance.look(SCENE.frame(3), [SCENE.box(3), SCENE.box(9)], 1)
    assert cuda.read_back == [(views, 162, 14, 14) for views in (1, 1, 2)]
    assert appearance._recent is not first
    kept = [*appearance._ensemble.learners.weights, *appearance._ensemble._memory[0]]
    assert all(it.is_cuda for it in (*kept, *appearance._recent))


@needs_cuda_build
@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.usefixtures("fake_gpu")
def test_a_training_batch_stays_on_a_fake_gpu(tmp_path):
    clips = next(ClipStream(find_photos(write_photos(tmp_path)), 2, [0], "").clips())
    generator = torch.Generator()
    with FakeCuda():
        matcher, replay = Matcher().to(GPU), Replay(4, clips, GPU)
        replay.add(clips)
        answer, truth = search(matcher, replay.draw(2, generator), generator)
        assert matcher_loss(answer, truth, matcher.places).is_cuda


@needs_cuda_build
@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.usefixtures("fake_gpu")
def test_cnn_pf_scores_one_batch_and_learns_on_a_fake_gpu(monkeypatch):
    monkeypatch.setattr("stct_ros.trackers.cnn_pf.tracker.resolve_device", lambda _: GPU)
    with FakeCuda() as cuda:
        tracker = create_tracker("cnn_pf", first_iterations=2, particles=600)
        tracker.init(SCENE.frame(0), SCENE.box(0))
        features, batches = tracker._classifier.features, []
        features.register_forward_hook(lambda _, __, units: batches.append(len(units)))
        cuda.read_back.clear()
        tracker.update(SCENE.frame(1))
        assert (batches, cuda.read_back) == ([600], [(5 + 36 + 600 * 5,)])
        tracker._learn(confidence=0.7)
        tracker._look(SCENE.frame(2), State.LOST, 0.1)
    assert len(batches) == 4
    kept = [*features.parameters(), tracker._filter.boxes, *tracker._samples.newest]
    assert all(it.is_cuda for it in kept)


@needs_cuda_build
@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.usefixtures("fake_gpu")
def test_pretraining_stays_on_a_fake_gpu(monkeypatch, tmp_path):
    monkeypatch.setattr("stct_ros.training.run.resolve_device", lambda _: GPU)
    with FakeCuda() as cuda:
        training = ClassifierTraining(Plan(write_classes(tmp_path), tmp_path / "out", 1, 1))
        next(training._steps(torch.Generator()))
        assert training._score().startswith("accuracy")
    assert cuda.read_back == [(), (2,)]  # the loss, and the held-out photos' classes
