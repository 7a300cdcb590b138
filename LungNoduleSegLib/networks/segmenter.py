"""What turns any 2D or 3D segmentation network into a model that the library can run."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..inference.patch import INPUTS
from .space import enlarged


class Backbone(nn.Module):
    """Maps images to (logits, features). The first logits are the result; others, of any size, only add to the loss."""

    spatial_dims: int
    feature_channels: int


class Segmenter(nn.Module):
    """Maps patches (n, channels, z, y, x) to (mask logits, nodule logit). A 2D backbone sees each slice by itself.

    In training the mask logits have a channel for each of the backbone's outputs, and otherwise one.

    Args:
        prompted: The inputs hold the click, and a head on the features there says whether it hit a nodule.
            Otherwise the nodule logit is just the highest of the mask's.
    """

    def __init__(self, backbone: Backbone, *, prompted: bool) -> None:
        super().__init__()
        self.backbone = backbone
        width = backbone.feature_channels
        self.nodule = nn.Sequential(nn.Linear(2 * width, 64), nn.ReLU(), nn.Linear(64, 1)) if prompted else None

    def forward(self, patches: Tensor) -> tuple[Tensor, Tensor]:
        flat = self.backbone.spatial_dims == 2
        images = patches.transpose(1, 2).flatten(0, 1) if flat else patches
        outputs, features = self.backbone(images)
        logits = outputs[0]
        if self.training:
            logits = torch.cat([enlarged(output.float(), _ratios(images, output)) for output in outputs], dim=1)
        if flat:
            logits, features = (_stacked(x, int(patches.shape[2])) for x in (logits, features))
        if self.nodule is None:
            return logits, logits[:, :1].flatten(2).amax(2)
        return logits, self.nodule(at_click_and_overall(features, patches))


def at_click_and_overall(features: Tensor, patches: Tensor) -> Tensor:
    """What a nodule score is read from: the mean of coarse features around the click, and over the whole patch."""
    point = INPUTS.index("point")
    near = functional.avg_pool3d(patches[:, point : point + 1].float(), _ratios(patches, features)) ** 3 + 1e-9
    at_click = (features * near).sum((2, 3, 4)) / near.sum((2, 3, 4))
    return torch.cat([at_click, features.float().mean((2, 3, 4))], dim=1)


def _ratios(large: Tensor, small: Tensor) -> tuple[int, ...]:
    return tuple(int(a) // int(b) for a, b in zip(large.shape[2:], small.shape[2:], strict=True))


def _stacked(images: Tensor, slices: int) -> Tensor:
    return images.reshape(-1, slices, *map(int, images.shape[1:])).transpose(1, 2)
