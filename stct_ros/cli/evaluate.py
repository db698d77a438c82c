"""Score trackers on benchmarks, or compare them on your own bag or video."""

import argparse
import re
import sys
from contextlib import closing
from pathlib import Path
from typing import Any

from stct_ros.cli import options as shared
from stct_ros.cli.diagnostics import print_warning
from stct_ros.evaluation.columns import Column, columns_for
from stct_ros.evaluation.datasets import chosen_from, find_sequences, under
from stct_ros.evaluation.entrants import Entrant
from stct_ros.evaluation.imported import IMPORTED_PROTOCOLS, Imported
from stct_ros.evaluation.protocols import PROTOCOLS, VOT_REPEATS
from stct_ros.evaluation.recordings import Recording
from stct_ros.evaluation.runner import REPORT_NAME, SCORES_NAME, Experiment, evaluate
from stct_ros.evaluation.sequences import Entry
from stct_ros.evaluation.workers import Cluster, Processes, Workers
from stct_ros.media.frames import WHOLE
from stct_ros.media.sources import holds_bag
from stct_ros.trackers import DEFAULT_TRACKER, tracker_names

COLUMN_WIDTH = 10
MAX_REPEATS = 100
TRACKER = re.compile(r"((?P<label>[^:=]+)=)?(?P<name>[^:=]+)(:(?P<settings>.*))?")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "datasets",
        nargs="+",
        type=Path,
        metavar="DATASET",
        help="a sequence, a folder of sequences, a bag or a video",
    )
    parser.add_argument(
        "--tracker",
        nargs="+",
        action="extend",
        default=[],
        metavar="NAME",
        help=f"{', '.join(tracker_names())} (default: {DEFAULT_TRACKER}); or "
        "[LABEL=]NAME:PARAMETER=VALUE,... to compare settings",
    )
    shared.add_tracker_settings(parser)
    parser.add_argument(
        "--results",
        nargs="+",
        action="extend",
        default=[],
        metavar="[LABEL=]WHERE",
        help="also score these: a folder of text files, a CSV file, a bag or a topic of detections",
    )
    parser.add_argument(
        "--protocol",
        choices=list(PROTOCOLS),
        default="ope",
        metavar="NAME",
        help="; ".join(f"{name} ({it.description})" for name, it in PROTOCOLS.items()),
    )
    parser.add_argument(
        "--repeats",
        type=shared.count,
        help=f"runs, each with the next seed (default: 1, or {VOT_REPEATS} for VOT)",
    )
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("results"),
        metavar="DIR",
        help="for scores.json and report.html; a run resumes from what is there (default: results)",
    )
    parser.add_argument("--sequences", nargs="+", metavar="NAME", help="only these sequences")
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--jobs", type=shared.count, default=1, help="processes (default: 1)")
    where.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")
    parser.add_argument(
        "--threads", type=shared.count, default=1, help="CPU threads of each process (default: 1)"
    )
    parser.add_argument(
        "--truth", metavar="WHERE", help="of a bag or video: a CSV file or a topic of detections"
    )
    parser.add_argument(
        "--box", type=shared.box, metavar="X,Y,W,H", help="its target in the first frame"
    )
    shared.add_source_options(parser)
    shared.add_part_options(parser)


def run(options: argparse.Namespace) -> int:
    entrants, imports = _entrants(options), [_imported(it) for it in options.results]
    labels = [it.label for it in entrants] + [it.label for it in imports]
    if twice := [it for it in labels if labels.count(it) > 1]:
        raise ValueError(f"two trackers are called {twice[0]}; put LABEL= before one")
    dataset = _dataset(options, imports)
    chosen = chosen_from(dataset, options.sequences)
    _check_imports(imports, options.protocol, chosen)
    repeats = options.repeats or (VOT_REPEATS if PROTOCOLS[options.protocol].supervised else 1)
    if repeats > MAX_REPEATS:
        raise ValueError(f"--repeats is at most {MAX_REPEATS}")
    experiment = Experiment(options.protocol, chosen, dataset, entrants, imports, repeats)
    with closing(_workers(options)) as workers:
        scores = evaluate(experiment, options.out, workers)

    summaries = scores["trackers"]
    _print_scores(summaries, chosen)
    print(f"Scores are in {options.out / SCORES_NAME}, and {options.out / REPORT_NAME}")
    for note in scores["notes"]:
        print_warning(note)
    for label, summary in summaries.items():
        for name, reason in summary["failed"].items():
            print(f"stct: error: {label} has no mean, as {name} failed: {reason}", file=sys.stderr)
    return int(any(summary["failed"] for summary in summaries.values()))


def _print_scores(summaries: dict[str, dict[str, Any]], chosen: list[Entry]) -> None:
    if columns := columns_for(summaries.values()):
        for label, summary in summaries.items() if len(chosen) > 1 else ():
            print(_table(label, summary["sequences"], columns), end="\n\n")
        title = f"mean of {len(chosen)}" if len(chosen) > 1 else chosen[0].name
        print(_table(title, summaries, columns), end="\n\n")
    for label, summary in summaries.items():
        if spreads := [
            f"{it.heading} {it.spread(summary)}" for it in columns if it.spread(summary)
        ]:
            print(f"{label} in {len(summary['repeats'])} repeats: {', '.join(spreads[:2])}")


def _entrants(options: argparse.Namespace) -> list[Entrant]:
    asked = {}
    for text in options.tracker or ([] if options.results else [DEFAULT_TRACKER]):
        if not (found := TRACKER.fullmatch(text)):
            raise ValueError(f"--tracker takes [LABEL=]NAME[:PARAMETER=VALUE,...], not {text!r}")
        asked[text] = found
    common = shared.parameter_values(options.set, [it["name"] for it in asked.values()])
    entrants = []
    for text, found in asked.items():
        name = found["name"]
        own = re.split(r",(?=\s*\w+=)", found["settings"]) if found["settings"] else []
        values = common[name] | shared.parameter_values(own, [name])[name]
        label = found["label"] or text
        entrants.append(Entrant(label, name, values, options.device, options.threads))
    return entrants


def _imported(text: str) -> Imported:
    label, _, where = ("", "", text) if Path(text).exists() else text.rpartition("=")
    path = Path(where).resolve()
    return Imported(label or (path.stem if path.is_file() else path.name), where)


def _check_imports(imports: list[Imported], protocol: str, chosen: list[Entry]) -> None:
    if imports and protocol not in IMPORTED_PROTOCOLS:
        raise ValueError(f"--results can be scored under {', '.join(IMPORTED_PROTOCOLS)}")
    for it in imports:
        path = Path(it.where)
        if path.exists() and not it.is_folder and len(chosen) > 1:
            raise ValueError(f"{path} holds one sequence's results, but {len(chosen)} are scored")
        if not path.exists() and not any(one.has_stamps for one in chosen):
            raise ValueError(f"{path} does not exist")


def _dataset(options: argparse.Namespace, imports: list[Imported]) -> list[Entry]:
    paths, part = options.datasets, shared.part(options)
    names = [it.resolve().name if it.is_dir() else it.stem for it in paths]
    if twice := [it for it in names if names.count(it) > 1]:
        raise ValueError(f"two datasets are called {twice[0]}")
    if len(paths) > 1 and (options.box or (options.truth and Path(options.truth).exists())):
        raise ValueError("--box, and --truth with a file, are for one recording")
    entries = []
    for name, path in zip(names, paths, strict=True):
        if not path.exists():
            raise ValueError(f"{path} does not exist")
        if options.box or options.truth or path.is_file() or holds_bag(path):
            results = imports[0].where if imports else None
            recording = Recording(
                name,
                path,
                options.out,
                options.topic,
                part,
                options.fps,
                options.box,
                options.truth,
                results,
            )
            inputs = recording.list_inputs()
            entries.append(Entry(name, (), recording.load, has_stamps=True, inputs=inputs))
        elif options.topic or part != WHOLE:
            raise ValueError("--topic, --start and --end are for a recording with --box or --truth")
        else:
            found = find_sequences(path, options.fps)
            entries += [under(name, it) for it in found] if len(paths) > 1 else found
    return entries


def _workers(options: argparse.Namespace) -> Workers:
    if options.scheduler:
        return Cluster(options.scheduler)
    return Processes(options.jobs) if options.jobs > 1 else Workers()


def _table(title: str, rows: dict[str, dict[str, Any]], columns: list[Column]) -> str:
    lines = [(title, [it.heading for it in columns])]
    lines += [(name, [it.text(row) for it in columns]) for name, row in rows.items()]
    width = max(len(name) for name, _ in lines)
    cell_columns = zip(*(cells for _, cells in lines), strict=True)
    cell_widths = [max(COLUMN_WIDTH, 1 + max(map(len, cells))) for cells in cell_columns]
    return "\n".join(
        name.ljust(width) + "".join(map(str.rjust, cells, cell_widths)) for name, cells in lines
    )
