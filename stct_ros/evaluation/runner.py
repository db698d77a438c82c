"""An experiment from start to end: plan its jobs, run those not yet stored, score and report."""

import json
import sys
from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from tqdm import tqdm

from stct_ros.evaluation.entrants import Description, Entrant, digest, versions
from stct_ros.evaluation.frame_index import INDEX_DIRECTORY_NAME
from stct_ros.evaluation.imported import Imported
from stct_ros.evaluation.jobs import TRACK_DIRECTORY_NAME, Job
from stct_ros.evaluation.protocols import plan_trials
from stct_ros.evaluation.report.page import render_report
from stct_ros.evaluation.report.story import tell_story
from stct_ros.evaluation.scores import Repeats, Scorecard
from stct_ros.evaluation.sequences import Entry, Sequence
from stct_ros.evaluation.store import FORMAT_VERSION, load_track, save_track
from stct_ros.evaluation.trials import Trial
from stct_ros.evaluation.workers import Workers
from stct_ros.media.outputs import (
    OutputWriteError,
    check_outputs,
    report_write_errors,
    write_atomically,
)
from stct_ros.media.signals import defer_termination_signals

LOG_SECONDS = 60  # between lines of progress, when they go to a file
SCORES_NAME, REPORT_NAME = "scores.json", "report.html"


@dataclass(frozen=True)
class Experiment:
    protocol: str
    chosen: list[Entry]
    dataset: list[Entry]  # where a cut-away finds its other footage
    entrants: list[Entrant]
    imports: list[Imported] = field(default_factory=list)
    repeats: int = 1


@dataclass(frozen=True)
class _Plan:
    sequence: Sequence
    first: Trial  # the one that the report shows
    jobs: dict[str, list[list[Job]]]  # by label, repeat and trial


def evaluate(experiment: Experiment, out: Path, workers: Workers) -> dict[str, Any]:
    """Write `out/scores.json` and `out/report.html`, and return the former's content."""
    if experiment.protocol == "cutaway" and len(experiment.dataset) < 2:
        raise ValueError("a cut-away shows another sequence, so the dataset needs at least two")
    _check_experiment_outputs(experiment, out)
    # A bad parameter or missing weights stop the run at once.
    variants = {
        it.label: [
            (seeded := it.repeated(n), workers.describe(seeded)) for n in range(experiment.repeats)
        ]
        for it in experiment.entrants
    }
    plans: dict[Entry, _Plan | str] = {}
    for entry in experiment.chosen:
        try:
            plans[entry] = _plan(experiment, entry, variants)
        except OutputWriteError:
            raise
        except (ValueError, OSError) as error:
            if entry.has_stamps and len(experiment.chosen) == 1:
                raise  # a slip in the command must not replace the last report
            plans[entry] = str(error)
    with report_write_errors(out):
        out.mkdir(parents=True, exist_ok=True)
    errors = _run([it for it in plans.values() if isinstance(it, _Plan)], out, workers)

    labels = [*variants, *(it.label for it in experiment.imports)]
    cards, stories, notes = {it: Scorecard(experiment.protocol) for it in labels}, [], []
    for entry, plan in plans.items():
        if isinstance(plan, str):
            for card in cards.values():
                card.failed[entry.name] = plan
            continue
        results, import_warnings = _results(experiment, entry, plan, out, errors)
        shown = {label: it[0][0] for label, it in results.items() if not isinstance(it, str)}
        for label, result in results.items():
            if isinstance(result, str):
                cards[label].failed[entry.name] = result
            else:
                rivals = [run for other, run in shown.items() if other != label]
                cards[label].add(plan.sequence, result, rivals)
        stories.append(tell_story(plan.first, shown))
        warnings = dict.fromkeys((*plan.sequence.notes, *import_warnings))
        notes += [f"{entry.name}: {warning}" for warning in warnings]
        if bad := max((it.track.bad_frames for it in shown.values()), default=0):
            notes.append(f"{entry.name}: {bad} images could not be decoded, and were skipped")

    settings = {it.label: {"imported": it.where} for it in experiment.imports}
    settings |= {label: _settings(*it[0]) for label, it in variants.items()}
    scores = {
        "format_version": FORMAT_VERSION,
        "protocol": experiment.protocol,
        "repeats": experiment.repeats,
        "written": datetime.now(timezone.utc).isoformat(timespec="seconds"),
        "versions": next((it[0][1].versions for it in variants.values()), None) or versions(),
        "notes": notes,
        "trackers": {label: card.summary() | settings[label] for label, card in cards.items()},
    }
    report = render_report(scores, stories)
    with defer_termination_signals():  # The two files must describe the same run.
        write_atomically(out / SCORES_NAME, json.dumps(scores, indent=2, allow_nan=False) + "\n")
        write_atomically(out / REPORT_NAME, report + "\n")
    return scores


def _check_experiment_outputs(experiment: Experiment, output_directory: Path) -> None:
    entries = experiment.dataset if experiment.protocol == "cutaway" else experiment.chosen
    inputs = [path for entry in entries for path in entry.inputs]
    inputs += [path for imported in experiment.imports for path in imported.list_inputs()]
    inputs += [path for entrant in experiment.entrants for path in entrant.list_inputs()]
    files = [output_directory / SCORES_NAME, output_directory / REPORT_NAME]
    directories = [output_directory / TRACK_DIRECTORY_NAME] if experiment.entrants else []
    if any(entry.has_stamps for entry in entries):
        directories.append(output_directory / INDEX_DIRECTORY_NAME)
    check_outputs(inputs, files, directories, replaceable=files)


def _plan(
    experiment: Experiment, entry: Entry, variants: dict[str, list[tuple[Entrant, Description]]]
) -> _Plan:
    sequence, unrelated = entry.load(), None
    if experiment.protocol == "cutaway":  # half way round, since neighbours often share footage
        dataset = experiment.dataset
        unrelated = dataset[dataset.index(entry) - len(dataset) // 2].load()
    footage = digest([it.footage.identity() for it in (sequence, unrelated) if it])
    trials = [
        plan_trials(experiment.protocol, sequence, repeat, unrelated)
        for repeat in range(experiment.repeats)
    ]
    jobs = {
        label: [
            [Job(*variant, trial, footage, pictures=trial is trials[0][0]) for trial in repeat]
            for variant, repeat in zip(seeded, trials, strict=True)
        ]
        for label, seeded in variants.items()
    }
    return _Plan(sequence, trials[0][0], jobs)


def _run(plans: list[_Plan], out: Path, workers: Workers) -> dict[Path, str]:
    """Store each track that is missing. Returns the reasons for those that still are."""
    unique: dict[Path, Job] = {}
    for job in (job for plan in plans for it in plan.jobs.values() for some in it for job in some):
        unique.setdefault(job.path_in(out), job)
    # Long jobs go first, so that none is left to run alone at the end. Peers still take turns on
    # each trial, and so meet the same load.
    jobs = [job for path, job in unique.items() if load_track(path, job.frames) is None]
    jobs.sort(key=lambda job: (-job.frames, job.trial.sequence.name, job.trial.box))
    if len(jobs) < len(unique):
        print(f"{len(unique) - len(jobs)} of {len(unique)} runs are in {out}", file=sys.stderr)

    errors, seen = {}, Counter[Job]()
    pause = 0.1 if sys.stderr.isatty() else LOG_SECONDS
    total = sum(job.frames for job in jobs)
    with tqdm(
        total=total, unit="frame", smoothing=0, miniters=1, mininterval=pause, delay=pause
    ) as progress:

        def on_frame(job: Job) -> None:
            seen[job] += 1
            progress.update()

        for job, outcome in workers.finish(jobs, on_frame):
            if isinstance(outcome, str):
                errors[job.path_in(out)] = outcome
            else:
                save_track(job.path_in(out), job.trial, outcome)
            progress.update(job.frames - seen.pop(job, 0))
    return errors


def _results(
    experiment: Experiment, entry: Entry, plan: _Plan, out: Path, errors: dict[Path, str]
) -> tuple[dict[str, Repeats | str], list[str]]:
    """Return each label's runs or the reason for their absence, and the imports' warnings."""
    warnings: list[str] = []
    results: dict[str, Repeats | str] = {}
    for label, repeats in plan.jobs.items():
        paths = {job: job.path_in(out) for some in repeats for job in some}
        tracks = {path: track for path in set(paths.values()) if (track := load_track(path))}
        if missing := [path for path in paths.values() if path not in tracks]:
            results[label] = errors.get(missing[0], f"{missing[0]} has disappeared")
        else:
            results[label] = [
                [it.trial.judged(tracks[paths[it]]) for it in some] for some in repeats
            ]
    for imported in experiment.imports:
        try:
            found, import_warnings = imported.tracks(entry, plan.sequence, experiment.protocol)
            warnings += import_warnings
            results[imported.label] = [[plan.first.judged(it)] for it in found]
        except (ValueError, OSError) as error:
            results[imported.label] = str(error)
    return results, warnings


def _settings(entrant: Entrant, description: Description) -> dict[str, Any]:
    return {
        "tracker": entrant.name,
        "device": description.device,
        "threads": entrant.threads,
        "parameters": description.parameters,
        "fingerprint": description.fingerprint,
    }
