"""Each network against its paper, at the published size. The meta device works out shapes without computing."""

import pytest
import torch
from torch import nn

from LungNoduleSegLib import InputError
from LungNoduleSegLib.networks import build_network
from LungNoduleSegLib.networks.unet3plus import ResidualBlock
from Training.recipe_files import read_recipe


class Trace:
    """One training pass of a recipe's network, with the shapes (channels, *size) into and out of each module."""

    def __init__(self, recipe, *overrides):
        recipe = read_recipe(recipe, list(overrides))
        self.into, self.out = {}, {}
        with torch.device("meta"):
            whole = build_network(recipe.network.architecture, recipe.network.arguments, inputs=recipe.patch.channels)
            self.network = whole.backbone
            for module in self.network.modules():
                module.register_forward_hook(self._note)
            self.logits = whole(torch.empty(2, len(recipe.patch.channels), *recipe.patch.shape))[0]

    def _note(self, module, inputs, output):
        if torch.is_tensor(output):
            self.into[module], self.out[module] = tuple(inputs[0].shape[1:]), tuple(output.shape[1:])


def layers(module):
    """Such as "BN ReLU 64x3": a convolution is its channels and kernel, and "d" its dilation."""

    def word(layer):
        if isinstance(layer, nn.Conv2d):
            return f"{layer.out_channels}x{layer.kernel_size[0]}" + f"d{layer.dilation[0]}" * (layer.dilation[0] > 1)
        return type(layer).__name__.replace("BatchNorm2d", "BN")

    return " ".join(word(layer) for layer in module.modules() if not list(layer.children()))


@pytest.fixture(scope="module")
def rced():
    return Trace("rced-unet3plus-paper")


@pytest.mark.parametrize(
    ("level", "operations", "shortcut", "size"),
    [
        (0, "64x1 BN ReLU 64x3 BN ReLU 64x1", "64x1", (64, 512, 512)),
        (1, "BN ReLU 128x1 BN ReLU 128x3 BN ReLU 128x1", "128x1", (128, 256, 256)),
        (2, "BN ReLU 256x1 BN ReLU 256x3 BN ReLU 256x1", "256x1", (256, 128, 128)),
        (3, "BN ReLU 512x1 BN ReLU 512x3 BN ReLU 512x1", "512x1", (512, 64, 64)),
        (4, "BN ReLU 1024x1 BN ReLU 1024x3 BN ReLU 1024x1", None, (1024, 32, 32)),
    ],
)
def test_rced_encoder_rows_of_table_2(rced, level, operations, shortcut, size):
    block = rced.network.encoder[level]
    assert layers(block.body) == operations
    assert (block.shortcut and layers(block.shortcut)) == shortcut
    assert rced.into[block] == (size[0] // 2 if level else 1, *size[1:])
    assert rced.out[block] == size


@pytest.mark.parametrize(
    ("level", "sources", "side"),
    [
        (3, [64, 128, 256, 512, 1024], 64),
        (2, [64, 128, 256, 320, 1024], 128),
        (1, [64, 128, 320, 320, 1024], 256),
        (0, [64, 320, 320, 320, 1024], 512),
    ],
)
def test_rced_decoder_rows_of_table_2(rced, level, sources, side):
    skips, block = rced.network.skips[level], rced.network.decoder[level]
    assert [rced.into[skip] for skip in skips] == [(channels, side, side) for channels in sources]
    assert [layers(skip) for skip in skips] == ["64x3 BN ReLU"] * 5
    assert layers(block) == "BN ReLU 320x1 BN ReLU 320x3 BN ReLU 320x1 320x1"
    assert rced.into[block] == rced.out[block] == (320, side, side)


def test_rced_output_row_and_deep_supervision(rced):
    head = rced.network.heads[0]
    assert (layers(head), rced.out[head]) == ("1x3", (1, 512, 512))
    assert rced.logits.shape == (2, 5, 1, 512, 512)
    assert rced.network.dropout.p == 0.15


def test_plain_unet3plus_has_its_published_size_and_no_residual_block():
    network = Trace("rced-unet3plus-paper", "network.architecture='unet3plus'").network
    assert not any(isinstance(module, ResidualBlock) for module in network.modules())
    assert sum(weight.numel() for weight in network.parameters()) == pytest.approx(26.97e6, rel=0.002)


def test_mdru_is_dense_and_dilated_down_and_residual_up():
    trace = Trace("mdru-net-paper")
    network = trace.network
    assert layers(network.encoder[0]) == "32x3 BN ReLU 16x3d3 BN ReLU 16x3d5 BN ReLU 32x1"
    assert [trace.into[layer][0] for layer in network.encoder[0].layers] == [32, 48]
    equation_2 = [(1, 96, 96), (32, 48, 48), (32 + 64, 24, 24), (32 + 64 + 128, 12, 12), (32 + 64 + 128 + 256, 6, 6)]
    assert [trace.into[block] for block in network.encoder] == equation_2
    assert [layers(reducer) for reducer in network.reducers] == ["16x1", "32x1", "64x1", "128x1"]
    assert trace.into[network.up[3]] == (512 + 16 + 32 + 64 + 128, 6, 6)
    assert layers(network.decoder[0].body) == "32x3 BN ReLU 32x3 BN"


def test_mdru_feeds_each_level_the_average_of_every_earlier_one():
    network = build_network("mdru-net", {"width": 2}, inputs=["ct"]).backbone
    seen = []
    for block in network.encoder:
        block.register_forward_hook(lambda _, inputs, output: seen.append((inputs[0], output)))
    network(torch.rand(2, 1, 32, 32, generator=torch.Generator().manual_seed(0)))
    pooled = [nn.functional.avg_pool2d(output, 2 ** (4 - level)) for level, (_, output) in enumerate(seen[:4])]
    torch.testing.assert_close(seen[4][0], torch.cat(pooled, dim=1))


@pytest.mark.parametrize(
    ("activation", "layer"), [("mish", "Mish"), ("leaky-relu", "LeakyReLU"), ("swish", "SiLU"), ("relu", "ReLU")]
)
def test_the_logistic_unet_takes_posteriors_and_each_activation(activation, layer):
    trace = Trace("logistic-unet-paper", f"network.arguments.activation='{activation}'")
    first = trace.network.stages[0]
    assert layers(first) == f"32x3 BN {layer} 32x3 BN {layer}"
    assert trace.into[first] == (1 + 3, 512, 512)
    assert getattr(first[2], "negative_slope", 0.1) == 0.1


@pytest.mark.parametrize(
    ("labels", "expected"), [("mono", [1.0]), ("positive", [1.0, -2.0]), ("negative", [-2.0, 1.0])]
)
def test_complementary_labels_put_the_chosen_output_first(labels, expected):
    network = build_network("logistic-unet", {"width": 2, "labels": labels}, inputs=["ct"])
    for head, logit in ((network.backbone.head, 1.0), (network.backbone.background, 2.0)):
        if head:
            nn.init.zeros_(head.weight), nn.init.constant_(head.bias, logit)
    assert network(torch.zeros(2, 1, 1, 16, 16))[0][0, :, 0, 0, 0].tolist() == expected


def test_the_evolutionary_unet_has_its_chromosomes_sizes():
    trace = Trace("ga-unet-paper")
    network = trace.network
    sizes = [(32, 256), (64, 128), (128, 64), (256, 32), (512, 16), (256, 32), (128, 64), (64, 128), (32, 256)]
    assert [trace.out[stage] for stage in network.stages] == [(channels, side, side) for channels, side in sizes]
    assert layers(network.stages[4][-1]) == "512x3d2 BN ReLU 512x3d4 BN ReLU"
    assert layers(network.stages[3][-1]) == "256x3 BN ReLU 256x3 BN ReLU"
    assert all(isinstance(up, nn.ConvTranspose2d) for up in network.up)
    assert [gate.guided for gate in network.attentions.values()] == [True] * 4
    assert Trace("ga-unet-paper", "network.arguments.chromosome='UNet'").logits.shape[1] == 4


@pytest.mark.parametrize(
    ("architecture", "arguments", "cause"),
    [
        ("unet", {"depth": 3}, "depth"),
        ("unet", {"activation": "tanh"}, "no activation 'tanh'"),
        ("mdru-net", {"spatial_dims": 4}, "2 or 3"),
        ("mdru-net", {"width": 0}, "at least 2"),
        ("rced-unet3plus", {"dropout": 2}, "dropout"),
        ("monai", {"name": "SegNet"}, "MONAI has no network 'SegNet'"),
    ],
)
def test_a_wrong_argument_is_named(architecture, arguments, cause):
    with pytest.raises(InputError, match=cause):
        build_network(architecture, arguments)
