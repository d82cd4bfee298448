"""Networks of a few dense layers, small enough to fit in seconds with NumPy alone."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np

from tactile_core.arrays import Array
from tactile_core.models import ModelCard, write_card

# Draws inputs, and returns them with the function from outputs to the loss's gradient.
Batches = Callable[[np.random.Generator], tuple[Array, Callable[[Array], Array]]]


@dataclass(frozen=True)
class DenseNet:
    """Weights (inputs x outputs) and biases, with a ReLU between layers."""

    layers: tuple[tuple[Array, Array], ...]

    def __call__(self, inputs: Array) -> Array:
        return self._activations(inputs)[-1]

    def _activations(self, inputs: Array) -> list[Array]:
        values = [inputs]
        for weights, bias in self.layers[:-1]:
            values.append(np.maximum(values[-1] @ weights + bias, 0))
        return [*values, values[-1] @ self.layers[-1][0] + self.layers[-1][1]]

    @classmethod
    def fit(
        cls, widths: Sequence[int], batches: Batches, steps: int, rate: float, seed: int = 0
    ) -> "DenseNet":
        """By AdamW, with a rate that rises and then falls."""
        rng = np.random.default_rng(seed)
        net = cls(
            tuple(
                (rng.normal(0, (3 * a) ** -0.5, (a, b)).astype(np.float32), np.zeros(b, np.float32))
                for a, b in pairwise(widths)
            )
        )
        moments = [
            [np.zeros((2, *part.shape), np.float32) for part in layer] for layer in net.layers
        ]
        for step in range(1, steps + 1):
            inputs, gradient_of = batches(rng)
            values = net._activations(inputs)
            gradient = gradient_of(values.pop()) / len(inputs)
            now = rate * math.sin(math.pi * (step / (steps + 1)) ** 0.6)
            for layer, kept, below in reversed(list(zip(net.layers, moments, values, strict=True))):
                slopes = (below.T @ gradient, gradient.sum(0))
                gradient = gradient @ layer[0].T * (below > 0)
                for part, (mean, square), slope in zip(layer, kept, slopes, strict=True):
                    mean += (slope - mean) * max(0.1, 1 / step)
                    square += (slope * slope - square) * max(0.01, 1 / step)
                    part -= now * (mean / (np.sqrt(square) + 1e-8) + 0.1 * part)
        return net

    def after(self, middle: Array | float, scale: Array | float) -> "DenseNet":
        """The same network with `(inputs - middle) / scale` folded into its first layer."""
        weights, bias = self.layers[0]
        weights = weights / np.reshape(scale, (-1, 1))
        first = (
            weights.astype(np.float32),
            (bias - (np.reshape(middle, (-1, 1)) * weights).sum(0)).astype(np.float32),
        )
        return DenseNet((first, *self.layers[1:]))

    def save(self, path: Path, card: ModelCard) -> None:
        """As a model file. Needs the `onnx` package."""
        from onnx import TensorProto, helper, numpy_helper

        nodes, stored, last = [], [], "input"
        for n, (weights, bias) in enumerate(self.layers):
            if n:
                nodes.append(helper.make_node("Relu", [last], [last := f"relu{n}"]))
            stored += [
                numpy_helper.from_array(np.asarray(part, np.float32), f"{name}{n}")
                for name, part in (("weights", weights), ("bias", bias))
            ]
            nodes.append(
                helper.make_node("Gemm", [last, f"weights{n}", f"bias{n}"], [last := f"layer{n}"])
            )
        ends = (("input", len(self.layers[0][0])), (last, len(self.layers[-1][1])))
        inputs, outputs = (
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", width])]
            for name, width in ends
        )
        graph = helper.make_graph(nodes, card.task, inputs, outputs, stored)
        write_card(
            helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)]),
            card,
            path,
        )

    @classmethod
    def read(cls, path: Path) -> "DenseNet":
        """What `save` wrote. Needs the `onnx` package."""
        import onnx

        parts = [
            onnx.numpy_helper.to_array(tensor)
            for tensor in onnx.load(path, format="protobuf").graph.initializer
        ]
        return cls(tuple(zip(parts[::2], parts[1::2], strict=True)))
