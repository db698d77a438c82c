"""Parameters of `stct_fast`."""

from dataclasses import dataclass

from stct_ros.trackers.ensemble.parameters import EnsembleParameters
from stct_ros.trackers.parameters import parameter
from stct_ros.trackers.states import TrackerParameters
from stct_ros.trackers.stct_fast.backbone import COARSE_CHANNELS, FINE_CHANNELS


@dataclass(frozen=True)
class StctFastParameters(EnsembleParameters, TrackerParameters):
    doubt_threshold: float = TrackerParameters.redeclared("doubt_threshold", 0.28)
    recover_threshold: float = TrackerParameters.redeclared("recover_threshold", 0.37)
    hysteresis: float = TrackerParameters.redeclared("hysteresis", 0.07)
    recover_evidence: float = TrackerParameters.redeclared("recover_evidence", 0.025)

    # A small ensemble that learns quickly: the matcher does the rest.
    learners: int = EnsembleParameters.redeclared("learners", 12)
    first_members: int = EnsembleParameters.redeclared("first_members", 6)
    label_sigma: float = EnsembleParameters.redeclared("label_sigma", 0.8)
    first_rate: float = EnsembleParameters.redeclared("first_rate", 6e-4)
    first_iterations: int = EnsembleParameters.redeclared("first_iterations", 40)
    update_rate: float = EnsembleParameters.redeclared("update_rate", 4e-4)
    update_iterations: int = EnsembleParameters.redeclared("update_iterations", 1)

    weights_dir: str = parameter(
        "", "Folder filled by `stct weights`. If empty, MobileNetV3 comes from Hugging Face."
    )
    matcher_file: str = parameter(
        "", "File made by `stct train`. If empty, the shipped one is used."
    )
    seed: int = parameter(0, "Seed of the masks, the first weights and replay.", (0, 2**31 - 1))
    first_pace: int = parameter(
        2,
        "Of `first_iterations`, how many are taken in each frame until all are done.",
        (1, 1000),
    )
    channels: int = parameter(
        96, "Principal components that the ensemble sees.", (4, FINE_CHANNELS + COARSE_CHANNELS)
    )
    whitening: float = parameter(
        0.5, "0 keeps each component's variance; 1 makes them equal.", (0.0, 1.0)
    )

    heat_weight: float = parameter(
        0.45,
        "The ensemble's share of a candidate's strength. The rest is the matcher's.",
        (0.0, 1.0),
    )
    full_likeness: float = parameter(
        0.75,
        "Likeness under which the confidence is lowered. Raise it to doubt a changed target more.",
        (0.15, 1.0),
    )
    motion_weight: float = parameter(
        0.6, "How much a candidate off the target's path is marked down.", (0.0, 1.0), live=True
    )
    motion_sigma: float = parameter(
        0.8, "Width of that path, in target sides.", (0.05, 10.0), live=True
    )
    distractor_penalty: float = parameter(
        0.75, "Share of confidence that a remembered look-alike loses.", (0.0, 1.0), live=True
    )
    move_threshold: float = parameter(
        0.15, "Score over which the box follows while UNCERTAIN.", (0.0, 1.0), live=True
    )
    size_gain: float = parameter(
        0.6,
        "Share of a measured change of size that is taken. Lower it for a steadier box.",
        (0.0, 1.0),
        live=True,
    )
    search_views: int = parameter(
        2,
        "Views in each frame while LOST. Each costs about as much as a TRACKING frame.",
        (1, 32),
        live=True,
    )

    update_threshold: float = parameter(
        0.52, "Confidence over which it learns.", (0.0, 1.0), live=True
    )
    update_share: float = parameter(
        0.87,
        "Share of its usual confidence that it also needs to learn. Lower it to adapt sooner, "
        "and to learn what hides the target more often.",
        (0.0, 1.0),
        live=True,
    )
    update_interval: float = parameter(
        0.16, "Least seconds between updates of the ensemble.", (0.0, 60.0)
    )
    template_interval: float = parameter(0.6, "Least seconds between templates.", (0.0, 60.0))
