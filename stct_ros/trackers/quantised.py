"""A large linear layer in 8-bit integers on a CPU, for a network that goes on learning."""

import torch
from torch import Tensor, nn

from stct_ros.trackers.frozen import OnnxNetwork, require_onnx

# Seven bits: without VNNI, x86 adds pairs of products in 16 bits, and eight could overflow.
WEIGHT_LEVELS = 63
BLOCK_ROWS = 64  # of the weights; rounded while they are in the cache
# The weights are an input, so a change of them needs no new session.
MODEL = """
<ir_version: 8, opset_import: ["" : 17]>
product (float[N, K] values, int8[K, M] levels, float[M] steps, float[M] bias) => (float[N, M] out)
{
    bytes, step, zero = DynamicQuantizeLinear(values)
    sums = MatMulInteger(bytes, levels, zero)
    floats = Cast <to = 1> (sums)
    scales = Mul(step, steps)
    scaled = Mul(floats, scales)
    out = Add(scaled, bias)
}
"""


class QuantisedLinear:
    """Gives nearly what `layer` gave at the last `refresh`, without gradients."""

    def __init__(self, layer: nn.Linear) -> None:
        require_onnx()
        from onnx.parser import parse_model  # noqa: PLC0415 - a GPU does without it

        self._layer = layer
        self._product = OnnxNetwork(parse_model(MODEL).SerializeToString())
        self._levels = torch.empty(layer.in_features, layer.out_features, dtype=torch.int8)
        self._steps = torch.empty(layer.out_features)
        self.refresh()

    @torch.no_grad()
    def refresh(self) -> None:
        for top in range(0, len(self._steps), BLOCK_ROWS):
            rows = slice(top, top + BLOCK_ROWS)
            weight = self._layer.weight[rows]
            self._steps[rows] = steps = weight.abs().amax(1).clamp(min=1e-12) / WEIGHT_LEVELS
            self._levels[:, rows] = (weight / steps[:, None]).round_().to(torch.int8).T
        self._bias = self._layer.bias.clone()

    def __call__(self, values: Tensor) -> Tensor:
        return self._product(values, self._levels, self._steps, self._bias)[0]
