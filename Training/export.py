"""From a trained network to a model folder that the library loads."""

import io
import shutil
import warnings
from dataclasses import asdict, replace
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper

from LungNoduleSegLib.inference.model_folder import FORMAT, WEIGHTS, Card
from LungNoduleSegLib.inference.patch import PatchSpec

from .blocks import Block
from .data.sources import Cases, Sources
from .detection.card import measured_card
from .evaluation.protocol import score_blocks, segmenter
from .evaluation.slices import slice_figures
from .evaluation.summary import headline
from .lidc.slices import Slice
from .recipe import Recipe

_OPSET = 17
"""Well within what ONNX Runtime 1.23, the last for Intel Macs, can run."""


def export_model(
    network: torch.nn.Module,
    recipe: Recipe,
    sources: Sources,
    training: dict[str, Any],
    folder: Path,
    start: Card | None = None,
) -> Path:
    """Write the model, with its validation figures from the same code that users run. It replaces the folder whole.

    A model that was fine-tuned from `start` has learnt from that model's patients too.
    """
    weights, tensors = to_onnx(network, recipe.patch, any_size=bool(recipe.detection))
    card = Card(
        format=FORMAT,
        name=recipe.name,
        network=recipe.network,
        inputs=recipe.patch.channels,
        patch=recipe.patch,
        decision=recipe.decision,
        credit=recipe.data.credit,
        validation={},
        training=training,
        recipe=asdict(recipe),
        seed=recipe.seed,
        training_patients=tuple(sorted({*sources.patients, *(start.training_patients if start else ())})),
        weights_sha256=sha256(weights).hexdigest(),
        tensors=tensors,
    )
    # The names are fixed, so that the next export clears what a killed one left.
    new, old = (folder.with_name(f"{folder.name}.{suffix}") for suffix in ("part", "old"))
    try:
        new.mkdir(exist_ok=True)
        (new / WEIGHTS).write_bytes(weights)
        card.write(new)
        if recipe.detection:
            measured_card(card, new, recipe, sources, folder.parent).write(new)
        else:
            replace(card, validation=_validation(new, sources.validation)).write(new)
        if folder.exists():
            shutil.rmtree(old, ignore_errors=True)
            folder.rename(old)
        new.rename(folder)
    finally:
        shutil.rmtree(new, ignore_errors=True)
    shutil.rmtree(old, ignore_errors=True)
    return folder


def _validation(model: Path, cases: Cases) -> dict[str, Any]:
    if slices := [case for case in cases if isinstance(case, Slice)]:
        figures = slice_figures(model, slices)
        print(f"Validation Dice in 2D: {figures['dice']:.3f} on {figures['slices']} slices.")
        return figures
    blocks = [case for case in cases if isinstance(case, Block)]
    figures = headline(score_blocks(blocks, segmenter(model=model, device="cpu"), thorough=False))
    print(f"Validation Dice from one click: {figures['dice']:.3f} on {figures['nodules']} nodules.")
    return figures


def to_onnx(
    network: torch.nn.Module, patch: PatchSpec, *, any_size: bool = False
) -> tuple[bytes, dict[str, tuple[int, str]]]:
    """The ONNX file, and where each weight lies in it. Kernels are stored as float16, which halves the file."""
    stream = io.BytesIO()
    sides = {2: "z", 3: "y", 4: "x"} if any_size else {}
    with warnings.catch_warnings(action="ignore"):
        # These settings keep torch's names and values, and leave out the paths that the newer exporter embeds.
        torch.onnx.export(
            network.cpu().float().eval(),
            (torch.zeros(1, len(patch.channels), *patch.shape),),
            stream,  # type: ignore[arg-type]
            dynamo=False,
            do_constant_folding=False,
            keep_initializers_as_inputs=True,
            opset_version=_OPSET,
            input_names=["patches"],
            output_names=["mask_logits", "nodule_logit"],
            dynamic_axes={"patches": {0: "batch", **sides}, "mask_logits": {0: "batch"}, "nodule_logit": {0: "batch"}},
        )
    model = onnx.load_from_string(stream.getvalue())
    del model.graph.input[1:]
    stored = {}
    for tensor in model.graph.initializer:
        name, values = tensor.name, numpy_helper.to_array(tensor)
        if values.ndim > 1 and values.dtype == np.float32:
            values = values.astype(np.float16)
            tensor.CopyFrom(numpy_helper.from_array(values, f"{name}.half"))
            model.graph.node.insert(0, helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT))
        stored[name] = values
    # Weights that only training reads, such as side outputs', are kept beside the graph for fine-tuning.
    for name, weight in network.state_dict().items():
        if name not in stored and not name.endswith("num_batches_tracked"):
            stored[name] = weight.numpy()
            model.graph.initializer.append(numpy_helper.from_array(stored[name], name))
    onnx.checker.check_model(model)
    weights = model.SerializeToString()
    return weights, {name: (weights.index(values.tobytes()), values.dtype.str) for name, values in stored.items()}
