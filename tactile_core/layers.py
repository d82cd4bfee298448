"""Pieces that several networks share. Needs torch; no node imports it."""

from itertools import pairwise

from torch import Tensor, nn
from torch.nn import functional


def conv(
    inputs: int, outputs: int, kernel: int = 3, stride: int = 1, gap: int = 1
) -> nn.Sequential:
    """Convolution, batch norm and ReLU, which ONNX Runtime fuses into one kernel."""
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, gap * (kernel - 1) // 2, gap, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


def doubled(image: Tensor) -> Tensor:
    """Twice the width and height."""
    return functional.interpolate(image, scale_factor=2.0)


class Residual(nn.Module):
    """Adds two convolutions, whose taps lie `gap` apart, to its input."""

    def __init__(self, width: int, gap: int = 1) -> None:
        super().__init__()
        self.change = nn.Sequential(conv(width, width, gap=gap), conv(width, width, gap=gap)[:2])

    def forward(self, image: Tensor) -> Tensor:
        return (image + self.change(image)).relu_()


def mlp(*widths: int) -> nn.Sequential:
    """Linear layers, each with a ReLU."""
    return nn.Sequential(
        *(layer for a, b in pairwise(widths) for layer in (nn.Linear(a, b), nn.ReLU()))
    )
