"""Parameters of the ensemble."""

from dataclasses import dataclass

from stct_ros.trackers.parameters import Parameters, parameter


@dataclass(frozen=True)
class EnsembleParameters(Parameters):
    learners: int = parameter(100, "Base learners in CNN-A. More cost more time.", (1, 512))
    first_members: int = parameter(
        30, "Learners that form the ensemble after the first frame (paper: 1).", (1, 512)
    )
    sequential: bool = parameter(
        True, "Train the learners sequentially. False trains all as one network, as OTCT does."
    )
    masks: bool = parameter(True, "Train through the masks of eq. 10. False gives STCT-um.")
    mask_grid: int = parameter(2, "Blocks along each side of a mask.", (1, 4))
    mask_probability: float = parameter(0.5, "Chance that a mask keeps a block.", (0.05, 1.0))
    hidden_kernel: int = parameter(5, "Side of CNN-A's first kernels, in cells. Odd.", (1, 9))
    output_kernel: int = parameter(3, "Side of CNN-A's second kernels, in cells. Odd.", (1, 9))
    label_sigma: float = parameter(
        1.2, "Width of the Gaussian that the learners fit, in cells.", (0.3, 5.0)
    )
    first_views: int = parameter(
        8, "Views of the first frame: plain, then mirrored, blurred, turned and zoomed.", (1, 8)
    )
    view_angle: float = parameter(0.3, "Turn of those views, in radians.", (0.0, 3.2))
    view_zoom: float = parameter(1.2, "Zoom of those views.", (1.0, 2.0))
    view_blur: float = parameter(2.0, "Blur of those views, in pixels of the input.", (0.1, 10.0))
    momentum: float = parameter(0.6, "Momentum of CNN-A's SGD.", (0.0, 0.99))
    weight_decay: float = parameter(0.0, "Weight decay of CNN-A.", (0.0, 100.0))
    first_rate: float = parameter(1e-4, "CNN-A's learning rate on the first frame.", (0.0, 1.0))
    first_iterations: int = parameter(50, "CNN-A's steps on the first frame.", (1, 1000))
    update_rate: float = parameter(
        5e-5, "CNN-A's learning rate later. Raise it to adapt, and to drift, sooner.", (0.0, 1.0)
    )
    update_iterations: int = parameter(2, "CNN-A's steps in each update.", (1, 50))
    batch: int = parameter(
        3,
        "Samples in a step: the newest, one of the first frame, and the rest from memory.",
        (1, 32),
    )
    memory: int = parameter(50, "Earlier frames kept for replay.", (1, 1000))
    eta: float = parameter(0.2, "Share of the ensemble in a candidate's loss (eq. 13).", (0.0, 1.0))
    epsilon: float = parameter(
        0.4, "Ensemble loss above which a candidate joins (eq. 14).", (0.0, 1000.0)
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("hidden_kernel", "output_kernel"):
            if getattr(self, name) % 2 == 0:
                raise ValueError(f"{name} must be odd, not {getattr(self, name)}")
