"""Runs ONNX models in onnxruntime, for the scripts that compare opscope with it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt
import onnx
import onnxruntime  # type: ignore[import-untyped]

Tensors = dict[str, npt.NDArray[Any]]


def run(model: onnx.ModelProto | Path, feeds: Tensors) -> Tensors:
    """The outputs that are tensors, with every optimisation off."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    session = onnxruntime.InferenceSession(model if isinstance(model, Path) else model.SerializeToString(), options)
    values = session.run(None, {item.name: feeds[item.name] for item in session.get_inputs()})
    return {item.name: value for item, value in zip(session.get_outputs(), values) if isinstance(value, np.ndarray)}


def make_feeds(model: onnx.ModelProto, sizes: Mapping[str, int]) -> Tensors:
    """Random floats, and ones for any other type. An open size that `sizes` does not name is 1."""
    random = np.random.default_rng(0)
    weights = {weight.name for weight in model.graph.initializer}
    feeds: Tensors = {}
    for item in model.graph.input:
        if item.name not in weights:
            tensor = item.type.tensor_type
            shape = [dim.dim_value if dim.dim_value > 0 else sizes.get(dim.dim_param, 1) for dim in tensor.shape.dim]
            dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
            feeds[item.name] = np.asarray(random.normal(size=shape) if dtype.kind == "f" else np.ones(shape), dtype)
    return feeds


def run_all(path: Path, sizes: Mapping[str, int]) -> tuple[Tensors, Tensors]:
    """The inputs that were fed, and every tensor that the main graph's nodes wrote."""
    model = onnx.load(path)
    listed = {item.name for item in model.graph.output}
    written = [name for node in model.graph.node for name in node.output if name and name not in listed]
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in written)
    feeds = make_feeds(model, sizes)
    return feeds, run(model, feeds)


def parse_sizes(text: str) -> dict[str, int]:
    """`batch=2,seq=7`."""
    return {name: int(size) for name, _, size in (item.rpartition("=") for item in text.split(",") if item)}
