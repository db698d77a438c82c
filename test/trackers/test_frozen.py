"""The networks are written once, in torch, and ONNX Runtime must agree with them."""

import re
import sys

import pytest
import torch

from stct_ros.trackers import create_tracker
from stct_ros.trackers import frozen as module
from stct_ros.trackers.crops import crop
from stct_ros.trackers.stct_fast.appearance import region_around
from stct_ros.trackers.stct_fast.backbone import IMAGENET_MEAN, IMAGENET_STD, load_mobilenet
from stct_ros.trackers.stct_fast.networks import Networks, template_of
from stct_ros.weights import MOBILENET_V3
from support import Scene

SCENE, CPU = Scene(), torch.device("cpu")
REGION = region_around(SCENE.box(0))
CROPS = [crop(SCENE.frame(step), REGION, 224) for step in (0, 4, 9)]


def batch(pixels):
    return torch.from_numpy(pixels).permute(2, 0, 1)[None]


def test_the_backbone_is_torchvisions_mobilenet_on_rgb():
    reference = pytest.importorskip("torchvision.models").mobilenet_v3_large().features[:13].eval()
    for layer in reference.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.eps = 1e-5  # as these weights were trained
    # Both list the same layers under other names.
    order = ["conv_stem", "conv_pw", "bn1", "conv_dw", "bn2", "se", "conv_pwl", "bn3"]
    first_order = ["conv_dw", "bn1", "conv_pw", "bn2"]
    fields = ["weight", "bias", "running_mean", "running_var", "num_batches_tracked"]

    def place(name):
        block, layer = re.fullmatch(r"(blocks\.\d\.\d\.)?(\w+).*", name).groups("")
        layers = first_order if block == "blocks.0.0." else order
        return block, layers.index(layer), "expand" in name, fields.index(name.split(".")[-1])

    weights = MOBILENET_V3.load()
    tensors = (weights[name] for name in sorted(weights, key=place))
    reference.load_state_dict(dict(zip(reference.state_dict(), tensors, strict=True)))
    rgb = (CROPS[0][..., ::-1] / 255 - IMAGENET_MEAN) / IMAGENET_STD
    (features,) = load_mobilenet()(batch(CROPS[0]))
    torch.testing.assert_close(features[:, -112:], reference(batch(rgb).float()), atol=2e-3, rtol=0)


def test_onnx_runtime_agrees_with_torch(monkeypatch):
    def answers():
        networks = Networks("", "", CPU)
        first, recent, now = (networks.describe(torch.from_numpy(it)) for it in CROPS)
        primer = networks.prime(
            template_of(first[1], REGION, SCENE.box(0)),
            template_of(recent[1], REGION, SCENE.box(4)),
        )
        return [*now, *networks.match(now[1], *primer)]

    exported = answers()
    assert exported[-1][0].max() > 0.5
    monkeypatch.setattr("stct_ros.trackers.stct_fast.networks.frozen", lambda it, *_: it.eval())
    torch.testing.assert_close(exported, answers(), atol=2e-3, rtol=1e-3)


@pytest.fixture
def exports(tmp_path, monkeypatch):
    calls, export = [], module._export
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(module, "_export", lambda *args: calls.append(1) or export(*args))
    return calls


def scaled(gain):
    layer = torch.nn.Linear(1, 1, bias=False)
    torch.nn.init.constant_(layer.weight, gain)
    return module.frozen(layer, (torch.ones(1, 1),), CPU)(torch.ones(1, 1))[0].item()


def test_an_export_is_reused_only_for_the_same_weights_and_version(exports, monkeypatch):
    assert [scaled(2.0), scaled(2.0), len(exports)] == [2, 2, 1]
    assert [scaled(3.0), len(exports)] == [3, 2]
    monkeypatch.setattr(torch, "__version__", f"{torch.__version__}.1")
    assert [scaled(3.0), len(exports)] == [3, 3]


def test_a_damaged_cache_is_made_again(exports):
    scaled(2.0)
    (file,) = module.cache_folder().iterdir()
    file.write_bytes(file.read_bytes()[:-9])
    assert [scaled(2.0), scaled(2.0), len(exports)] == [2, 2, 2]


def test_it_runs_where_no_cache_can_be_written(exports, tmp_path):
    (tmp_path / "cache").touch()
    assert [scaled(2.0), scaled(2.0), len(exports)] == [2, 2, 2]


def test_without_onnx_runtime_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(ValueError, match="pip install onnx onnxruntime"):
        create_tracker("stct_fast", "cpu")
