"""Delimited text as the `csv` module writes it, ambiguous numbers, and MOT rows."""

import csv
import io
import math
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stct_ros.evaluation.delimited import parse_flag
from stct_ros.evaluation.stamped_csv import parse_rows
from stct_ros.evaluation.truth import parse_truth
from stct_ros.trackers import State

BOXES = st.tuples(*[st.integers(1, 120)] * 2, *[st.integers(4, 120)] * 2)
NOTES = st.text(',;\t| "\n#ab1', max_size=12)


def format_rows(rows, **options):
    text = io.StringIO()
    csv.writer(text, **options).writerows(rows)
    return text.getvalue()


@given(
    st.lists(st.tuples(BOXES, NOTES), min_size=1, max_size=5),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC]),
)
def test_note_column_may_hold_any_delimiter_quote_or_newline(entries, delimiter, quoting):
    rows = [(index / 4, *box, note) for index, (box, note) in enumerate(entries)]
    text = format_rows([("stamp", *"xywh", "note"), *rows], delimiter=delimiter, quoting=quoting)

    assert [(row.stamp, *row.box) for row in parse_rows(text)] == [row[:5] for row in rows]


@given(st.text('0123456789,;.\t "\n\0#-exywh', max_size=60), st.sampled_from(["", "t,x,y,w,h\n"]))
def test_arbitrary_text_is_parsed_or_raises_value_error(text, header):
    for parse in (parse_rows, parse_truth):
        with suppress(ValueError, csv.Error):  # `parse_file` reports both.
            parse(header + text)


def test_unbalanced_quotes_absorb_no_rows():
    text = '"Deer" run\nstamp,x,y,w,h,note\n0,1,2,3,4,"5 in\n1,1,2,3,4,\n2,1,2,3,4,"6 in\n'

    assert [row.stamp for row in parse_rows(text)] == [0, 1, 2]


@pytest.mark.parametrize(
    ("cell", "expected"),
    [("1.0", True), ("0,0", False), ("TRUE", True), ("No", False), ("0.5", None), ("2", None)],
)
def test_flag_is_one_zero_or_a_word(cell, expected):
    assert parse_flag(cell) is expected


def test_float_visibility_marks_absence():
    rows = parse_rows("stamp,x,y,w,h,visible\n0,1,2,3,4,1.0\n1,,,,,0.0\n")

    assert [row.state for row in rows] == [State.TRACKING, State.LOST]


@pytest.mark.parametrize(
    ("text", "expected_x"),
    [("1,234;2;3;4", 1.234), ("1,234\t2,5\t3\t4", 1.234), ("1.234,2,3,4", 1.234)],
)
def test_decimal_separator_is_inferred_from_the_file(text, expected_x):
    assert parse_truth(text).boxes[0, 0] == pytest.approx(expected_x - 1)


@pytest.mark.parametrize("text", ['"1,234",2.5,3,4', "1,234\t2\t3\t4", "1.234;2,5;3;4"])
def test_possible_thousands_separator_is_refused(text):
    with pytest.raises(ValueError, match=r"line 1 has 1.234, which may be 1\.234 or 1234"):
        parse_truth(text)


@pytest.mark.parametrize(
    "header", ["cx,cy,w,h", "# x_min,y_min,x_max,y_max", "Top (px),Left (px),Right,Bottom"]
)
def test_header_with_other_box_columns_is_refused(header):
    with pytest.raises(ValueError, match="not x,y,w,h"):
        parse_truth(f"{header}\n1,2,3,4")


@pytest.mark.parametrize(
    "text",
    [
        "h,w,Top (px),Left (px)\n40,30.5,2,1001\n0,0,0,0",
        ",x,y,w,h,note\n0,1001,2,30.5,40,checked\n1,NaN,NaN,NaN,NaN,",
        "file,frame,x,y,w,h,visible,a,b\na.png,1,1001,2,30.5,40,1.0,c,d\nb.png,2,,,,,0.0,c,d",
        "# The columns are x y w h\n1001 2 30.5 40\n0 0 0 0",
        'x,y,w,h\n"1,001.00",2,30.5,40\n0,0,0,0',
        "1.001,0;2;30,5;40\n0;0;0;0",
        "1\xa0001;2;30,5;40\n0;0;0;0",
    ],
)
def test_truth_by_frame_is_read_by_column_name_and_with_grouped_digits(text):
    np.testing.assert_equal(parse_truth(text).boxes, [[1000, 1, 30.5, 40], [math.nan] * 4])


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("frame,x,y,w,h\n1,1,2,3,4\n3,1,2,3,4", "line 3 is not of frame 2"),
        ("frame,stamp,x,y,w,h\n0,0.0,1,2,3,4", "given with --truth"),
        ("y,x,w,h\n1,5,2,3,4", "more than the header's 4 cells"),
        ("1,2,3,4\n1,n/a,3,4", "line 2 .* 'n/a' is not a number"),
    ],
)
def test_ambiguous_truth_by_frame_is_refused_with_the_cause(text, reason):
    with pytest.raises(ValueError, match=reason):
        parse_truth(text)


@pytest.mark.parametrize("digit_count", [3, 6, 9])
def test_unit_of_a_stamp_since_1970_is_inferred(digit_count):
    stamp = 18_000_000_125 * 10 ** (digit_count - 1)

    (row,) = parse_rows(f"stamp,x,y,w,h\n-,px,px,px,px\n{stamp},1,2,3,4")

    assert row.stamp == pytest.approx(1_800_000_012.5, abs=1e-6)


def test_rotated_stamped_box_is_refused():
    with pytest.raises(ValueError, match="line 3 has a rotated box"):
        parse_rows("stamp,x,y,w,h,theta\n0,1,2,3,4,0\n1,1,2,3,4,0.5")


def test_duplicate_column_is_refused():
    with pytest.raises(ValueError, match="several columns named x"):
        parse_rows("stamp,x,y,w,h,X\n0,1,2,3,4,5")


@given(
    st.lists(BOXES, min_size=1, max_size=6),
    st.integers(0, 60),
    st.sampled_from([-1, 1, 7]),
    st.sampled_from([(), (1,), (1, 1), (0.83, -1), (0, 7), (1, 1, 0.5), (-1, -1, -1, -1)]),
)
def test_mot_rows_are_refused_by_name(boxes, first_frame, target_id, extra_columns):
    text = format_rows(
        (first_frame + index, target_id, *box, *extra_columns) for index, box in enumerate(boxes)
    )

    for parse in (parse_truth, parse_rows):
        with pytest.raises(ValueError, match=r"line 1 .*MOT rows"):
            parse(text)


@pytest.mark.parametrize(
    "text",
    [
        "frame,id,bb_left,bb_top,bb_width,bb_height,conf,class\n1,1,21,61,32,40,1,1",
        "1,1,21,61,32,40,87,1\n2,1,23,61,32,40,91,1",
        "10,20,30,40,0.9,0.1,5,5",
    ],
)
def test_other_rows_of_eight_numbers_are_not_polygons(text):
    with pytest.raises(ValueError, match="MOT rows"):
        parse_truth(text)


@given(
    st.tuples(st.floats(-20, 500), st.floats(-20, 500)),
    st.tuples(st.floats(15, 300), st.floats(15, 300)),
    st.floats(0, 2 * math.pi),
    st.sampled_from([0, 2]),
    st.booleans(),
)
def test_rotated_rectangles_are_polygons(center, size, angle, decimals, is_clockwise):
    rotation = [[math.cos(angle), math.sin(angle)], [-math.sin(angle), math.cos(angle)]]
    offsets = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])[:: 1 if is_clockwise else -1]
    corners = (center + offsets * size / 2 @ rotation).round(decimals)
    polygons = np.array([corners + np.array([step, 0]) for step in range(4)])

    truth = parse_truth(format_rows([*polygons.reshape(-1, 8).tolist(), [0] * 8, ["NaN"] * 8]))

    np.testing.assert_allclose(truth.rotated[:4], polygons - 1)
    assert truth.visible.tolist() == [True] * 4 + [False] * 2


def test_polygon_in_the_image_corner_is_not_a_mot_row():
    assert parse_truth("1,1,31,1,31,41,1,41").boxes.tolist() == [[0, 0, 30, 40]]
