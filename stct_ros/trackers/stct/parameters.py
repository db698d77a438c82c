"""Parameters of the tracker `stct`."""

from dataclasses import dataclass

from stct_ros.trackers.ensemble.parameters import EnsembleParameters
from stct_ros.trackers.parameters import parameter
from stct_ros.trackers.states import TrackerParameters


@dataclass(frozen=True)
class StctParameters(EnsembleParameters, TrackerParameters):
    doubt_threshold: float = TrackerParameters.redeclared("doubt_threshold", 0.55)
    recover_threshold: float = TrackerParameters.redeclared("recover_threshold", 0.75)
    weights_dir: str = parameter(
        "", "Folder filled by `stct weights`. If empty, VGG-16 comes from Hugging Face."
    )
    seed: int = parameter(0, "Seed of the masks, first weights and replay.", (0, 2**31 - 1))

    input_size: int = parameter(
        192, "Side in pixels to which a region is resized. A multiple of 8.", (64, 512)
    )
    context: float = parameter(
        2.4,
        "Added to each side of the box to make the region, in units of sqrt(width * height). "
        "Raise it for faster motion and coarser boxes.",
        (0.5, 8.0),
    )
    channels: int = parameter(64, "Principal components of conv4_3 that CNN-A sees.", (4, 512))
    whitening: float = parameter(
        0.5, "How far the components' variances are made equal: 0 not at all, 1 fully.", (0.0, 1.0)
    )

    likeness_weight: float = parameter(
        0.5,
        "Share of likeness to the mean appearance in a frame's evidence. The rest is the heat.",
        (0.0, 1.0),
    )
    usual_rate: float = parameter(
        0.1,
        "Share of each TRACKING frame in the usual evidence, which is confidence 1.",
        (0.0, 1.0),
    )
    usual_floor: float = parameter(0.35, "The least that the usual evidence can be.", (0.01, 1.0))

    motion_weight: float = parameter(
        0.5, "How much peaks near the last place are preferred.", (0.0, 1.0), live=True
    )
    motion_sigma: float = parameter(
        0.2, "Reach of that preference, as a share of the region.", (0.01, 2.0), live=True
    )
    move_threshold: float = parameter(
        0.1, "Heat under which an UNCERTAIN box stays where it is.", (0.0, 1.0), live=True
    )
    search_step: float = parameter(
        0.6, "Spacing of the regions searched while LOST, as a share of one.", (0.1, 1.0)
    )
    update_threshold: float = parameter(
        0.2, "Heat above which it learns while TRACKING (theta).", (0.0, 1.0), live=True
    )
    update_interval: float = parameter(
        0.09, "Least seconds between updates of CNN-A.", (0.0, 60.0), live=True
    )

    scales: int = parameter(11, "Scales that the scale network compares. Odd.", (1, 65))
    min_scale: float = parameter(0.82, "The smallest of them.", (0.25, 0.999))
    max_scale: float = parameter(1.21, "The largest of them.", (1.001, 4.0))
    scale_layer: str = parameter(
        "conv3_3", "Features of the scale network (paper: conv4_3).", choices=("conv3_3", "conv4_3")
    )
    scale_channels: int = parameter(48, "Principal components of that layer.", (4, 256))
    scale_size: int = parameter(16, "Side in cells to which each scale is resized.", (4, 64))
    scale_context: float = parameter(
        0.1, "Like `context`, for the window of the scale network.", (0.0, 2.0)
    )
    scale_rate: float = parameter(2.0, "The scale network's learning rate.", (0.0, 100.0))
    scale_weight_decay: float = parameter(2e-4, "Its weight decay (R_S in eq. 12).", (0.0, 0.01))
    scale_first_iterations: int = parameter(50, "Its steps on the first frame.", (0, 1000))
    scale_update_iterations: int = parameter(2, "Its steps in each update.", (0, 50))
    scale_template_weight: float = parameter(
        18.0, "Weight of likeness to the mean appearance in a scale's score.", (0.0, 1000.0)
    )
    scale_template_rate: float = parameter(
        0.006, "Share of each new frame in the mean appearance.", (0.0, 1.0)
    )
    growth_penalty: float = parameter(
        0.0, "Score lost for each step to a larger scale.", (0.0, 10.0)
    )
    shrink_penalty: float = parameter(
        0.12, "Score lost for each step to a smaller scale. Raise it if boxes shrink.", (0.0, 10.0)
    )
    scale_threshold: float = parameter(
        0.28,
        "Likeness under which the size is kept. Scales are noise when the look has changed.",
        (0.0, 1.0),
        live=True,
    )
    scale_gain: float = parameter(
        0.5, "Share of the predicted change of scale that is applied.", (0.0, 1.0), live=True
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.input_size % 8:
            raise ValueError(f"input_size must be a multiple of 8, not {self.input_size}")
        if self.scales % 2 == 0:
            raise ValueError(f"scales must be odd, so that one of them is 1, not {self.scales}")
