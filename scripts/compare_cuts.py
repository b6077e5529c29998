#!/usr/bin/env python3
"""Cut random parts out of an ONNX model, and check in onnxruntime that each gives the numbers of the whole."""

import argparse
import random
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import onnx

from runtime import parse_sizes, run, run_all


def random_span(graph: onnx.GraphProto, chance: random.Random) -> tuple[str, str]:
    """A tensor that depends on the inputs, and one that is computed from it."""
    varying = {item.name for item in graph.input} - {weight.name for weight in graph.initializer}
    sources: dict[str, list[str]] = {}
    for node in graph.node:
        if read := [name for name in node.input if name in varying]:
            varying.add(node.output[0])
            sources[node.output[0]] = read
    start = end = chance.choice(list(sources))
    for _ in range(chance.randint(1, 40)):
        start = chance.choice(sources.get(start, [start]))
    return start, end


def is_valid(path: Path) -> bool:
    """onnxruntime's optimiser writes models that ONNX's own checker refuses."""
    try:
        onnx.checker.check_model(path)
    except onnx.checker.ValidationError:
        return False
    return True


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("model", type=Path)
    parser.add_argument("sizes", nargs="?", default="", type=parse_sizes, help="such as batch=2,seq=7")
    parser.add_argument("--cuts", type=int, default=10)
    args = parser.parse_args()
    feeds, results = run_all(args.model, args.sizes)
    whole = feeds | results
    graph = onnx.load(args.model, load_external_data=False).graph
    valid = is_valid(args.model)
    chance = random.Random(0)
    with tempfile.TemporaryDirectory() as folder:
        part = Path(folder) / "part.onnx"
        for _ in range(args.cuts):
            start, end = random_span(graph, chance)
            for options in ([], ["--strip-weights"]):
                command = [args.binary, "extract", args.model, "--from", start, "--to", end, "-o", part, *options]
                subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
                assert is_valid(part) or not valid, f"{start} to {end}"
                result = run(part, whole)[end]
                if options:
                    assert result.shape == whole[end].shape, f"{start} to {end}, stripped"
                else:
                    np.testing.assert_array_equal(result, whole[end], f"{start} to {end}")
    print(f"{args.model}: {args.cuts} cuts give the same numbers, and the same shapes when stripped")


if __name__ == "__main__":
    main()
