"""The layers that differ between 2D and 3D, so that each network is written once."""

from dataclasses import dataclass
from math import prod

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..errors import InputError

LEVELS = 5
"""Four levels and a bottleneck, as in all four papers. Level 0 has the input's size."""

_OUTPUT_BIAS = -3.0
"""Nodules are rare, so an untrained network draws nothing."""


def level_widths(width: int, max_width: int | None) -> list[int]:
    """Channels at each level: doubling from `width`, up to `max_width`."""
    widths = [min(width << level, max_width or width << level) for level in range(LEVELS)]
    if min(widths) < 2:
        raise InputError("A network's width and max_width should be at least 2.")
    return widths


def enlarged(x: Tensor, factors: tuple[int, ...]) -> Tensor:
    """Linear upsampling by a whole factor on each axis."""
    if max(factors) == 1:
        return x
    mode = "bilinear" if len(factors) == 2 else "trilinear"
    return functional.interpolate(x, scale_factor=tuple(map(float, factors)), mode=mode)


@dataclass(frozen=True)
class Space:
    dims: int
    flat_levels: int = 0
    """In 3D, this many top levels convolve and pool within slices only, which suits thick slices and CPUs."""

    def __post_init__(self) -> None:
        if self.dims not in (2, 3):
            raise InputError(f"spatial_dims should be 2 or 3, not {self.dims!r}.")

    def factors(self, fine: int, coarse: int) -> tuple[int, ...]:
        """How many times larger one level is than a deeper one, on each axis."""
        strides = [self._per_axis(level, 2) for level in range(fine, coarse)]
        return tuple(prod(stride[axis] for stride in strides) for axis in range(self.dims))

    def convolution(self, inputs: int, outputs: int, level: int, *, dilation: int = 1, bias: bool = False) -> nn.Module:
        """Three wide, keeping the size. Dilation is within slices."""
        kernel, dilations = self._per_axis(level, 3), (1, dilation, dilation)[-self.dims :]
        padding = tuple(size // 2 * gap for size, gap in zip(kernel, dilations, strict=True))
        return self._layer("Conv")(inputs, outputs, kernel, padding=padding, dilation=dilations, bias=bias)

    def pointwise(self, inputs: int, outputs: int, *, bias: bool = False) -> nn.Module:
        return self._layer("Conv")(inputs, outputs, 1, bias=bias)

    def logits(self, inputs: int, level: int | None = None) -> nn.Module:
        """An output layer: pointwise, or three wide at a level."""
        layer = self.pointwise(inputs, 1, bias=True) if level is None else self.convolution(inputs, 1, level, bias=True)
        nn.init.constant_(layer.get_parameter("bias"), _OUTPUT_BIAS)
        return layer

    def transposed(self, inputs: int, outputs: int, level: int) -> nn.Module:
        """From the level below up to this one."""
        stride = self.factors(level, level + 1)
        return self._layer("ConvTranspose")(inputs, outputs, stride, stride)

    def norm(self, channels: int) -> nn.Module:
        return self._layer("BatchNorm")(channels)

    def max_pool(self, x: Tensor, fine: int, coarse: int) -> Tensor:
        if fine == coarse:
            return x
        # On a CPU, autocast would widen the features to float32 for nothing.
        with torch.autocast("cpu", enabled=False):
            return getattr(functional, f"max_pool{self.dims}d")(x, self.factors(fine, coarse))

    def average_pool(self, x: Tensor, fine: int, coarse: int) -> Tensor:
        return getattr(functional, f"avg_pool{self.dims}d")(x, self.factors(fine, coarse)).to(x.dtype)

    def _per_axis(self, level: int, size: int) -> tuple[int, ...]:
        return (1 if level < self.flat_levels else size, size, size)[-self.dims :]

    def _layer(self, kind: str) -> type[nn.Module]:
        return getattr(nn, f"{kind}{self.dims}d")
