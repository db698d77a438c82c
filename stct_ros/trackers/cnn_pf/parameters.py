"""Parameters of `cnn_pf`."""

from dataclasses import dataclass

from stct_ros.trackers.parameters import parameter
from stct_ros.trackers.states import TrackerParameters


@dataclass(frozen=True)
class CnnPfParameters(TrackerParameters):
    doubt_threshold: float = TrackerParameters.redeclared("doubt_threshold", 0.25)
    recover_threshold: float = TrackerParameters.redeclared("recover_threshold", 0.42)
    hysteresis: float = TrackerParameters.redeclared("hysteresis", 0.1)
    recover_evidence: float = TrackerParameters.redeclared("recover_evidence", 0.015)

    weights_file: str = parameter(
        "", "File made by `stct train`. If empty, the shipped one is used."
    )
    pretrained: bool = parameter(True, "False starts from random weights, as an ablation.")
    seed: int = parameter(0, "Seed of the particles and of the training samples.", (0, 2**31 - 1))
    context: float = parameter(
        0.3, "A patch is this many target sides wider and higher than its box.", (0.0, 2.0)
    )

    particles: int = parameter(
        1000, "Boxes scored in each frame. The time grows with it.", (20, 20000), live=True
    )
    window: float = parameter(
        3.0, "Width and height of the region searched, in patches.", (1.5, 8.0), live=True
    )
    position_noise: float = parameter(
        0.2, "Spread of a particle's move in 1/30 s, in target sides.", (0.0, 2.0), live=True
    )
    scale_noise: float = parameter(
        0.02, "Spread of its change of size in 1/30 s, as a share.", (0.0, 0.5), live=True
    )
    aspect_noise: float = parameter(
        0.008, "Spread of its change of shape in 1/30 s, as a share.", (0.0, 0.5), live=True
    )
    scout_share: float = parameter(
        0.3,
        "Share of the particles that is spread over the whole window, to catch sudden moves.",
        (0.0, 1.0),
        live=True,
    )
    sharpness: float = parameter(
        2.0,
        "A particle's weight is its odds to this power. Raise it to let fewer of them survive.",
        (0.1, 50.0),
        live=True,
    )
    move_threshold: float = parameter(
        0.12,
        "The network's score over which the box follows while UNCERTAIN.",
        (0.0, 1.0),
        live=True,
    )

    update_threshold: float = parameter(
        0.8,
        "Confidence under which the network is fine-tuned, while TRACKING. Raise it to learn "
        "more often.",
        (0.0, 1.0),
        live=True,
    )
    sample_threshold: float = parameter(
        0.45,
        "Confidence over which a frame may be learned from. Lower it to adapt sooner, and to "
        "learn what hides the target more often.",
        (0.0, 1.0),
        live=True,
    )
    update_interval: float = parameter(
        0.0, "Least seconds between updates.", (0.0, 60.0), live=True
    )
    update_iterations: int = parameter(2, "Steps in each update.", (0, 1000), live=True)
    update_rate: float = parameter(1.5e-4, "Learning rate of an update.", (0.0, 0.1), live=True)
    first_iterations: int = parameter(40, "Steps on the first frame.", (1, 10000))
    first_rate: float = parameter(3e-4, "Learning rate on the first frame.", (0.0, 0.1))
