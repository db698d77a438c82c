"""How the figures are headed and written, on the terminal and in the report."""

from collections.abc import Iterable
from typing import Any, NamedTuple


class Column(NamedTuple):
    heading: str
    key: str
    style: str
    meaning: str
    total_key: str = ""  # of a count that is shown after a slash

    def text(self, figures: dict[str, Any]) -> str:
        if figures.get(self.key) is None:
            return "-"
        text = format(figures[self.key], self.style)
        return f"{text}/{figures[self.total_key]}" if self.total_key else text

    def spread(self, figures: dict[str, Any]) -> str:
        """The lowest and highest of the repeats, if they differ."""
        values = [it[self.key] for it in figures.get("repeats", ()) if it.get(self.key) is not None]
        if len(set(values)) < 2:
            return ""
        return f"{min(values):{self.style}} to {max(values):{self.style}}"


SCORES = (
    Column("AUC", "auc", ".3f", "area under the success plot; 0.952 is perfect"),
    Column("precision", "precision", ".3f", "share of frames within 20 px of the target's centre"),
    Column("success", "success", ".3f", "share of frames with overlap above 0.5"),
    Column("error px", "centre_error", ".1f", "mean distance between centres"),
    Column("missed", "missed", ".3f", "share of visible frames with overlap under 0.1"),
    Column("false", "false_track", ".3f", "share of frames TRACKING with overlap under 0.1"),
    Column("claimed", "claimed", ".3f", "share of visible frames TRACKING"),
    Column("false", "cutaway_false_track", ".3f", "share of the other footage's frames TRACKING"),
    Column("found", "found_again", ".2f", "share of runs that found the target again"),
    Column("accuracy", "accuracy", ".3f", "mean overlap, without 10 frames from each start"),
    Column("failures", "failures", ".2f", "times in a sequence that the overlap fell to 0"),
    Column("robust", "robustness", ".3f", "chance of lasting 100 frames"),
)
WITHOUT_TRUTH = (
    Column("tracking", "tracking", ".3f", "share of frames TRACKING"),
    Column("uncertain", "uncertain", ".3f", "share of frames UNCERTAIN"),
    Column("lost", "lost", ".3f", "share of frames LOST"),
    Column("losses", "losses", ".1f", "times that it became LOST"),
    Column("conf.", "confidence", ".2f", "mean confidence"),
    Column("disputed", "disagreement", ".3f", "share TRACKING while another is LOST or elsewhere"),
)
TIMES = (
    Column("skipped", "skipped", ".3f", "share of frames that came while it was busy"),
    Column("mean ms", "mean_ms", ".1f", "mean time of an update, learning included"),
    Column("p50 ms", "p50_ms", ".1f", "median time of an update"),
    Column("p99 ms", "p99_ms", ".1f", "99th percentile of an update's time"),
    Column("first ms", "first_frame_ms", ".0f", "mean time to start on a box"),
)
LABELED = Column("labeled", "labelled_frames", "d", "frames with truth, of all frames", "frames")


def columns_for(summaries: Iterable[dict[str, Any]]) -> list[Column]:
    """Those that some sequence has. The states stand in where the truth has gaps."""
    rows = [row for it in summaries for row in it["sequences"].values()]
    gaps = any(it["labelled_frames"] < it["frames"] for it in rows)
    scores, others = (
        [column for column in group if any(row.get(column.key) is not None for row in rows)]
        for group in (SCORES, (*(WITHOUT_TRUTH if gaps else ()), *TIMES))
    )
    # The count stands beside the scores that it qualifies, and never first.
    return [*scores, LABELED, *others] if scores else [*others, *([LABELED] if rows else [])]
