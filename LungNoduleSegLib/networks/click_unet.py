"""The default network: a small residual 3D U-Net that also says whether the click hit a nodule."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from .segmenter import at_click_and_overall

Triple = tuple[int, int, int]


def _convolution(inputs: int, outputs: int, kernel: Triple, stride: Triple = (1, 1, 1)) -> nn.Sequential:
    padding = (kernel[0] // 2, kernel[1] // 2, kernel[2] // 2)
    convolution = nn.Conv3d(inputs, outputs, kernel, stride, padding, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm3d(outputs), nn.ReLU(inplace=True))


class _Residual(nn.Module):
    def __init__(self, width: int, kernel: Triple) -> None:
        super().__init__()
        self.body = _convolution(width, width, kernel)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.body(x)


class ClickUNet(nn.Module):
    """Shaped for a CPU: the full-resolution level, which costs most, works within slices, and skips are sums.

    "Is it a nodule?" has an output of its own, so that doubt about a faint nodule does not shrink its mask.

    Args:
        widths: Channels at each level.
        depths: Residual convolutions at each level of the encoder.
        detail: A range of the windowed CT, such as fat to muscle, that is stretched into a further channel.
    """

    def __init__(
        self,
        *,
        in_channels: int,
        widths: Sequence[int] = (16, 32, 64, 96),
        depths: Sequence[int] = (1, 1, 2, 2),
        detail: tuple[float, float] | None = None,
    ) -> None:
        super().__init__()
        self.detail = detail
        in_channels += bool(detail)
        self.encoder, self.up, self.decoder = nn.ModuleList(), nn.ModuleList(), nn.ModuleList()
        strides: list[Triple] = [(1, 1, 1), (1, 2, 2)]
        strides += [(2, 2, 2)] * len(widths)
        for level, (width, depth) in enumerate(zip(widths, depths, strict=True)):
            kernel = (3, 3, 3) if level else (1, 3, 3)
            entry = _convolution(widths[level - 1] if level else in_channels, width, kernel, strides[level])
            self.encoder.append(nn.Sequential(entry, *(_Residual(width, kernel) for _ in range(depth))))
            if level + 1 < len(widths):
                self.up.append(nn.ConvTranspose3d(widths[level + 1], width, strides[level + 1], strides[level + 1]))
                self.decoder.append(_convolution(width, width, kernel))
        self.mask = nn.Conv3d(widths[0], 1, 1)
        nn.init.constant_(self.mask.bias, -3.0)  # type: ignore[arg-type]
        self.nodule = nn.Sequential(nn.Linear(2 * widths[-1], widths[-1]), nn.ReLU(), nn.Linear(widths[-1], 1))

    def forward(self, patches: Tensor) -> tuple[Tensor, Tensor]:
        x, skips = patches, []
        if self.detail:
            low, high = self.detail
            x = torch.cat([x, (x[:, :1].clamp(low, high) - (low + high) / 2) * (2 / (high - low))], dim=1)
        for level in self.encoder:
            x = level(x)
            skips.append(x)

        nodule = self.nodule(at_click_and_overall(x, patches))
        for n in reversed(range(len(self.up))):
            x = self.decoder[n](self.up[n](x) + skips[n])
        return self.mask(x), nodule
