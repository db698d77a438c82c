"""Truth files, with a line for each frame or with stamps, as people save them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stct_ros.evaluation.stamped import read_stamped
from stct_ros.evaluation.stamped_csv import parse_rows
from stct_ros.evaluation.truth import parse_truth, read_truth

BOXES = st.tuples(st.integers(0, 20), st.integers(0, 20), st.integers(1, 20), st.integers(1, 20))


@pytest.mark.parametrize(
    "text",
    [
        "1,2,30.5,40\n5,6,7,8",
        "\ufeff1\t2\t30.5\t40\r\n5\t6\t7\t8\r\n\r\n",
        " 1  2 30.5 40 \n\n5, 6, 7, 8,\n,,,\n",
        "1;2;30,5;40\n5;6;7;8\n",
        'My sequence\nX,Y,Width,Height\n"1","2","30.5","40"\n5,6,7,8\n',
        "Run 3\n# boxes\n1,2,31.5,2,31.5,42,1,42\n8,6,12,9,9,14,5,10\n",
    ],
)
def test_truth_as_people_save_it(tmp_path, text):
    (tmp_path / "truth.txt").write_bytes(text.encode())
    assert read_truth(tmp_path / "truth.txt").boxes.tolist() == [[0, 1, 30.5, 40], [4, 5, 7, 8]]


@given(st.lists(BOXES, min_size=1), st.sampled_from([",", ", ", " ", "\t", ";"]))
def test_truth_survives_any_separator(boxes, separator):
    text = "\n".join(separator.join(map(str, box)) for box in boxes)
    assert (parse_truth(text).boxes + np.array([1, 1, 0, 0])).tolist() == [*map(list, boxes)]


def test_absence_is_nan_or_an_empty_box():
    assert np.isnan(parse_truth("1,1,5,5\nNaN,NaN,NaN,NaN\n0,0,0,0").boxes[1:]).all()


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("1,2,3,4\n1,2,3", "line 2 is not 4 numbers"),
        ("1,2,x,4\n1,2,3,4", "line 1 is not 4 numbers"),
        ("1,2,3,4\nlost\n1,2,3,4", "line 2"),
        ("x1,y1,x2,y2\n1,2,3,4", "not x,y,w,h"),
        ("x,y,w,h,theta\n1,2,3,4,0.5", "not x,y,w,h"),
        ("\n", "no box"),
    ],
)
def test_unclear_truth_is_refused_with_its_line(text, reason):
    with pytest.raises(ValueError, match=reason):
        parse_truth(text)


@pytest.mark.parametrize(
    "text",
    [
        "stamp,x,y,w,h\n1800000000.25,1,2,30.5,40\n1800000001,NaN,NaN,NaN,NaN",
        "1800000000.25 1 2 30.5 40\n1800000001 0 0 0 0\n",
        "\ufeffRun 3;;;;\r\nStamp;X;Y;Width;Height\r\n1800000000,25;1;2;30,5;40\r\n"
        "1800000001;0;0;0;0\r\n;;;;\r\n",
        "# time (s)\th\tw\ty\tx\n\n1800000000.25\t40\t30.5\t2\t1\n1800000001\tnan\tnan\tnan\tnan",
        ',"timestamp",x,y,w,h,visible\n0,1800000000250000000,1,2,"30,5",40,TRUE\n'
        "1,1800000001000000000,,,,,0",
        "sec, nanosec, x, y, w, h\n1800000000, 250000000, 1, 2, 30.5, 40\n"
        "1800000001, 0, 0, 0, 0, 0",
        "frame,stamp,x,y,w,h,confidence,state\n0,1800000000.25,1,2,30.5,40,1,TRACKING\n"
        "1,1800000001,1,2,3,4,0,lost",
    ],
)
def test_stamped_truth_as_people_save_it(tmp_path, text):
    (tmp_path / "truth.csv").write_bytes(text.encode())
    rows = read_stamped(str(tmp_path / "truth.csv"), None)
    assert rows.stamps.tolist() == pytest.approx([1800000000.25, 1800000001], abs=1e-6)
    assert rows.boxes[0].tolist() == [1, 2, 30.5, 40]
    assert rows.states.tolist() == ["TRACKING", "LOST"]


@given(
    st.lists(BOXES, min_size=1),
    st.sampled_from([",", ", ", " ", "\t", ";"]),
    st.permutations(range(5)),
)
def test_stamped_truth_survives_any_separator_and_order(boxes, separator, order):
    table = [("stamp", *"xywh"), *((index / 4, *box) for index, box in enumerate(boxes))]
    rows = parse_rows("\n".join(separator.join(str(row[it]) for it in order) for row in table))
    assert [(it.stamp, *it.box) for it in rows] == table[1:]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("stamp,x,y,w,h\n1.5,,,,", "line 2 has an empty box; write NaN"),
        ("stamp,x,y,w,h\n1,5,1,2,3,4", "line 2 has more than 5 cells"),
        ("stamp,x,y,w,h\n1.5,1,2,3", "line 2 has no number for h"),
        ("stamp,x,y,w,h\n,1,2,3,4", "line 2 has no number for stamp"),
        ("stamp,x1,y1,x2,y2\n1.5,1,2,3,4", "line 1 must name the columns"),
        ("stamp,cx,cy,w,h\n1.5,1,2,3,4", "line 1 must name the columns"),
        ("frame,x,y,w,h\n1,1,2,3,4", "line 1 must name the columns"),
        ("stamp,x,y,w,h\n1,1,2,3,4\n#REF!,1,2,3,4", "line 3 has no number for stamp"),
        ("1,2,3,4", "line 1 is not stamp,x,y,w,h"),
        ("stamp,x,y,w,h,state\n1,1,2,3,4,gone", "not one of TRACKING"),
        ("stamp,x,y,w,h\n", "no row"),
    ],
)
def test_unclear_stamped_truth_is_refused_with_its_line(text, reason):
    with pytest.raises(ValueError, match=reason):
        parse_rows(text)
