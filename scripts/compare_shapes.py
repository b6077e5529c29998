#!/usr/bin/env python3
"""Compare every shape that opscope infers for an ONNX model with what onnxruntime computes."""

import argparse
import json
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import Any

from runtime import parse_sizes, run_all

Shape = list[int | str | None] | None


def dump(binary: str, model: Path, *options: str) -> dict[str, Any]:
    output = subprocess.run([binary, "dump", model, *options], check=True, stdout=subprocess.PIPE).stdout
    tensors: dict[str, Any] = json.loads(output)["graphs"][0]["tensors"]
    return tensors


def evaluate(size: int | str | None, symbols: dict[str, int]) -> int | None:
    """opscope writes sizes as Python expressions over plain identifiers."""
    try:
        return int(eval(size, {"__builtins__": {}, "min": min, "max": max}, symbols)) if isinstance(size, str) else size
    except NameError:
        return None


def verdict(shape: Shape, truth: tuple[int, ...], symbols: dict[str, int]) -> str:
    if shape is None:
        return "open"
    sizes = [evaluate(size, symbols) for size in shape]
    if len(sizes) != len(truth) or any(size not in (None, actual) for size, actual in zip(sizes, truth)):
        return "wrong"
    return "open" if None in sizes else "right"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("model", type=Path)
    parser.add_argument("sizes", nargs="+", type=parse_sizes, help="one run each, such as batch=2,seq=7")
    args = parser.parse_args()
    symbolic = dump(args.binary, args.model)
    tally: Counter[str] = Counter()
    for sizes in args.sizes:
        feeds, results = run_all(args.model, sizes)
        inputs = [f"--input={name}={'x'.join(map(str, value.shape))}" for name, value in feeds.items()]
        symbols = {
            symbol: size
            for name, value in feeds.items()
            for symbol, size in zip(symbolic[name]["shape"], value.shape)
            if isinstance(symbol, str)
        }
        for view, tensors in (("fixed", dump(args.binary, args.model, *inputs)), ("symbolic", symbolic)):
            for name, value in results.items():
                tensor = tensors[name]
                dtype = "string" if value.dtype.kind == "O" else value.dtype.name
                result = verdict(tensor["shape"], value.shape, symbols) if tensor["dtype"] in (dtype, None) else "wrong"
                tally[f"{view} {result}"] += 1
                if result != "right" and tally[f"{view} {result}"] <= 3:
                    print(f"  {view} {result}: {name} is {dtype} {list(value.shape)}, not {tensor}")
    print(f"{args.model.name}: " + ", ".join(f"{count} {kind}" for kind, count in sorted(tally.items())))
    return any("wrong" in kind for kind in tally)


if __name__ == "__main__":
    sys.exit(main())
