import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from huggingface_hub import constants
from safetensors.torch import load_file, save_file

from stct_ros.cli.main import main
from stct_ros.evaluation.entrants import Entrant
from stct_ros.trackers import create_tracker
from stct_ros.weights import BACKBONES, MOBILENET_V3, WeightsError, trained

SHIPPED = Path(trained.__file__).with_name("stct_fast.safetensors")
each_tracker = pytest.mark.parametrize("tracker", BACKBONES)


def offline(tmp_path, code):
    environment = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "empty")}
    command = [sys.executable, "-c", f"from stct_ros.trackers import create_tracker; {code}"]
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=False)


def test_a_filled_folder_holds_only_the_needed_layers_and_serves_offline(tmp_path):
    folder = tmp_path / "weights"
    assert main(["weights", str(folder)]) == 0
    assert sum(it.stat().st_size for it in folder.iterdir()) < 35e6
    for backbone in BACKBONES.values():
        torch.testing.assert_close(backbone.load(str(folder)), backbone.load(), rtol=0, atol=0)
    code = f"[create_tracker(it, weights_dir='{folder}') for it in {list(BACKBONES)}]"
    assert offline(tmp_path, code).returncode == 0


def test_one_trackers_weights_come_without_the_others(tmp_path):
    assert main(["weights", str(tmp_path), "--tracker", "stct_fast"]) == 0
    assert [it.name for it in tmp_path.iterdir()] == [BACKBONES["stct_fast"].file_name]


def test_without_a_network_the_error_says_what_to_do(tmp_path):
    assert "Run `stct weights FOLDER`" in offline(tmp_path, "create_tracker()").stderr


@each_tracker
def test_an_empty_folder_is_an_error_not_a_download(tmp_path, tracker):
    with pytest.raises(WeightsError, match=r"is missing\. Run `stct weights"):
        create_tracker(tracker, weights_dir=tmp_path)


def save_backbone(tracker, directory):
    assert main(["weights", str(directory), "--tracker", tracker]) == 0
    return directory / BACKBONES[tracker].file_name


@each_tracker
def test_a_cut_off_file_is_never_used(tmp_path, tracker):
    file = save_backbone(tracker, tmp_path)
    file.write_bytes(file.read_bytes()[:-1000])
    with pytest.raises(WeightsError, match="does not hold the weights"):
        create_tracker(tracker, weights_dir=tmp_path)


def flip_a_bit(file, backbone):
    data = bytearray(file.read_bytes())
    data[data.index(max(backbone.load().values(), key=torch.numel).numpy().tobytes())] ^= 1
    file.write_bytes(data)


@each_tracker
def test_a_file_with_one_wrong_bit_is_never_used(tmp_path, tracker):
    flip_a_bit(save_backbone(tracker, tmp_path), BACKBONES[tracker])
    with pytest.raises(WeightsError, match=f"checksum is wrong.*`stct weights {tmp_path}`"):
        create_tracker(tracker, weights_dir=tmp_path)


def test_the_users_own_values_are_not_held_to_the_checksum(tmp_path):
    halves = {name: it.half() for name, it in MOBILENET_V3.load().items()}
    save_file(halves, tmp_path / MOBILENET_V3.file_name)
    torch.testing.assert_close(MOBILENET_V3.load(str(tmp_path)), halves)


@pytest.mark.parametrize("cut", [True, False])
def test_a_damaged_cache_is_refused_until_stct_weights_mends_it(tmp_path, monkeypatch, cut):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    file = MOBILENET_V3.file()
    assert file.is_relative_to(tmp_path)
    if cut:
        file.write_bytes(file.read_bytes()[:100_000])
    else:
        flip_a_bit(file, MOBILENET_V3)
    with pytest.raises(WeightsError, match="Run `stct weights` to replace it"):
        create_tracker("stct_fast")
    assert main(["weights", "--tracker", "stct_fast"]) == 0
    create_tracker("stct_fast")


def test_with_cached_weights_no_tracker_opens_a_connection_or_unpickles(tmp_path):
    assert main(["weights"]) == 0
    code = """
import sys, numpy
from stct_ros.trackers import create_tracker
seen = []
watched = ("socket.connect", "socket.getaddrinfo", "socket.sendto", "pickle.find_class")
sys.addaudithook(lambda event, values: event in watched and seen.append((event, values)))
image = numpy.random.default_rng(0).integers(0, 256, (120, 160, 3), "u1")
for name in ("stct_fast", "stct", "cnn_pf"):
    tracker = create_tracker(name, "cpu", first_iterations=2)
    tracker.init(image, (40, 40, 40, 40))
    tracker.update(image)
print(seen)
"""
    environment = os.environ | {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)}
    environment["HF_HUB_CACHE"] = constants.HF_HUB_CACHE
    for name in ("CI", "ORT_DISABLE_TELEMETRY"):
        environment.pop(name, None)
    command = [sys.executable, "-c", code]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    # Python cannot watch ONNX Runtime's sockets, but its telemetry leaves a queue there.
    assert not (tmp_path / "Microsoft").exists()
    assert result.stdout == "[]\n"


@pytest.mark.parametrize(
    ("notes", "changes", "reason"),
    [
        ({"tracker": "other"}, {}, "made for something else"),
        ({"version": "2"}, {}, "a later release"),
        ({}, {"head.1.bias": torch.full((10,), torch.nan)}, "not finite"),
        ({}, {"head.1.bias": torch.zeros(3)}, "size mismatch"),
    ],
)
def test_a_wrong_matcher_file_is_refused_with_the_reason(tmp_path, notes, changes, reason):
    notes = {"tracker": "stct_fast", "version": "1"} | notes
    save_file(load_file(SHIPPED) | changes, tmp_path / "mine", notes)
    with pytest.raises(WeightsError, match=reason):
        create_tracker("stct_fast", matcher_file=tmp_path / "mine")


@pytest.mark.parametrize(
    ("tracker", "parameter"), [("stct_fast", "matcher_file"), ("cnn_pf", "weights_file")]
)
def test_stored_results_are_not_reused_after_a_weight_file_is_rewritten(
    tmp_path, tracker, parameter
):
    file = tmp_path / "mine"
    file.write_bytes(SHIPPED.with_stem(tracker).read_bytes())
    made = create_tracker(tracker, "cpu", **{parameter: file})
    entrant = Entrant(tracker, tracker, {})
    before = entrant.describe(made).fingerprint
    assert entrant.describe(made).fingerprint == before
    file.write_bytes(file.read_bytes()[:-2] + b"??")
    assert entrant.describe(made).fingerprint != before


def test_one_trackers_file_is_refused_by_the_other():
    with pytest.raises(WeightsError, match="made for something else"):
        create_tracker("cnn_pf", weights_file=SHIPPED)
