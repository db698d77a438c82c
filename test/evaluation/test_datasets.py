"""Benchmarks in the layouts in which they are downloaded."""

import numpy as np
import pytest

from scripted import loaded, numbered, shown, write_numbered
from stct_ros.evaluation.datasets import chosen_from, find_sequences
from support import Scene, write_video

LINE = "2,2,4,4\n"


def tiny(folder, numbers, lines, **options):
    return numbered(folder, numbers, size=(8, 8), lines=[LINE.strip()] * lines, **options)


@pytest.mark.parametrize(
    ("name", "frames", "lines", "first"),
    [
        ("David", 770, 471, 300),
        ("Football1", 81, 74, 1),
        ("Tiger1", 354, 354, 6),
        ("David", 9, 9, 1),  # already cut
    ],
)
def test_otb_annotates_only_part_of_some(tmp_path, name, frames, lines, first):
    sequence = loaded(tiny(tmp_path / name, range(1, frames + 1), lines))[name]
    count = lines - 5 * (name == "Tiger1")
    assert len(sequence.truth) == count
    assert shown(sequence.footage.shots()) == [it % 256 for it in range(first, first + count)]


@pytest.mark.parametrize(("name", "frames", "lines"), [("Football1", 81, 73), ("Other", 81, 74)])
def test_any_other_count_is_named(tmp_path, name, frames, lines):
    with pytest.raises(ValueError, match=f"{name} has {frames} frames but {lines} lines"):
        loaded(tiny(tmp_path / name, range(frames), lines))


def test_otb_has_two_targets_in_some_and_attributes_in_a_list(tmp_path):
    for name, first in (("Jogging", "1\t1\t5\t5\r\n" * 2), ("Human4", "")):
        tiny(tmp_path / name, range(2), 2, truth="groundtruth_rect.2.txt")
        (tmp_path / name / "groundtruth_rect.1.txt").write_text(first)
    (tmp_path / "tb_100.txt").write_text("Jogging-1\tOCC, DEF\nJogging.2;ov\n\nHuman4\tIV, SV\n")
    (tiny(tmp_path / "Couple", range(2), 2) / "attrs.txt").write_text("SV, DEF")
    found = {name: (it.box.x, it.attributes) for name, it in loaded(tmp_path).items()}
    assert found == {
        "Couple": (1, ("SV", "DEF")),
        "Human4-2": (1, ("IV", "SV")),
        "Jogging-1": (0, ("OCC", "DEF")),
        "Jogging-2": (1, ("OV",)),
    }
    assert len(chosen_from(find_sequences(tmp_path), ["Jogging"])) == 2
    # A results file called Jogging.txt could be of either target, but Human4 has only one.
    aliases = {it.name: it.aliases[-1] for it in find_sequences(tmp_path)}
    assert (aliases["Jogging-2"], aliases["Human4-2"]) == ("Jogging-2", "Human4")
    assert list(loaded(tmp_path / "Jogging")) == ["Jogging-1", "Jogging-2"]


@pytest.mark.parametrize("images", [".", "color"])
def test_vot_has_rotated_boxes_beside_its_images(tmp_path, images):
    write_numbered(tmp_path / "ball" / images, range(2))
    (tmp_path / "ball/groundtruth.txt").write_text("4,1,7,4,4,7,1,4\n" * 2)
    (tmp_path / "list.txt").write_text("ball\n")
    ball = loaded(tmp_path)["ball"]
    assert ball.box == (0, 0, 6, 6)
    assert ball.truth.corners(1).tolist() == [[3, 0], [6, 3], [3, 6], [0, 3]]


def test_lasot_flags_absence_in_other_files(tmp_path):
    folder = tiny(tmp_path / "cat/cat-1", range(4), 4, truth="groundtruth.txt")
    (folder / "full_occlusion.txt").write_text("0,1,0,0")
    (folder / "out_of_view.txt").write_text("0,0,0,1\n")
    assert loaded(tmp_path)["cat/cat-1"].truth.visible.tolist() == [True, False, True, False]
    (folder / "out_of_view.txt").write_text("0,0,0")
    with pytest.raises(ValueError, match="3 flags for 4 lines"):
        loaded(tmp_path)


def uav123(root, name="UAV123"):
    for video, count in (("bird1", 9), ("car1_s", 2)):
        write_numbered(root / "data_seq" / name / video, range(1, count + 1))
    for folder in (f"{name}/att", "UAV20L"):
        (root / "anno" / folder).mkdir(parents=True)
        (root / "anno" / folder / "bird1.txt").write_text(LINE * 9)
    for part, count in (("bird1_1", 4), ("bird1_2", 6), ("car1_s", 2)):
        (root / "anno" / name / f"{part}.txt").write_text(LINE * count)
    return root


def test_uav123_cuts_its_videos_where_its_configuration_says(tmp_path):
    (uav123(tmp_path, "UAV123_10fps") / "configSeqs.m").write_text(
        "struct('name','bird1_1','path','D:\\bird1\\','startFrame',1,'endFrame',4,'nz',6),...\n"
        "struct('name','bird1_2','path','D:\\bird1\\','startFrame',7,'endFrame',8,'nz',6)"
    )
    with pytest.raises(ValueError, match=r"bird1_2 has 2 frames in configSeqs\.m but 6 lines"):
        loaded(tmp_path)
    (tmp_path / "anno/UAV123_10fps/bird1_2.txt").write_text(LINE * 2)
    sequences = loaded(tmp_path)
    found = {name: shown(it.footage.shots()) for name, it in sequences.items()}
    assert found == {"bird1_1": [1, 2, 3, 4], "bird1_2": [7, 8], "car1_s": [1, 2]}
    assert [it.stamp for it in sequences["car1_s"].footage.shots()] == [0, 0.1]


def test_without_it_the_parts_must_fill_their_video(tmp_path):
    assert shown(loaded(uav123(tmp_path))["bird1_2"].footage.shots()) == [4, 5, 6, 7, 8, 9]
    (tmp_path / "anno/UAV123/bird1_2.txt").write_text(LINE * 2)
    with pytest.raises(ValueError, match=r"bird1 has 9 frames but 5 lines.*configSeqs\.m"):
        loaded(tmp_path)


def test_a_video_can_be_entered_at_any_frame(tmp_path):
    write_video(tmp_path / "a.mp4", [Scene().frame(10 * it) for it in range(6)])
    (tmp_path / "groundtruth.txt").write_text(LINE * 6)
    (footage,) = (it.footage for it in loaded(tmp_path).values())
    images = [it.read() for it in footage.shots()]
    np.testing.assert_equal([it.read() for it in footage.shots(4)], images[4:])
    np.testing.assert_equal([it.read() for it in footage.picked([1, 4])], images[1:5:3])
