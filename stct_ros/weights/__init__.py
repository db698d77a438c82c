"""The shipped weight files, and finding, downloading and caching the others."""

from stct_ros.weights.backbones import BACKBONES, MOBILENET_V3, VGG16, Backbone, WeightsError

__all__ = ["BACKBONES", "MOBILENET_V3", "VGG16", "Backbone", "WeightsError"]
