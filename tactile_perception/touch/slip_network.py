"""The slip model. Needs torch; no node imports it."""

from torch import Tensor, nn

from tactile_perception.touch.slip_window import FEATURES


class SlipNet(nn.Module):
    """From a `SlipWindow`'s summary to the logits of slip and of incipient slip."""

    def __init__(self) -> None:
        super().__init__()
        self.body = nn.Sequential(nn.Linear(FEATURES, 64), nn.ReLU(), nn.Linear(64, 32), nn.ReLU())
        self.slip = nn.Linear(32, 1)
        self.incipient = nn.Linear(32, 1)

    def last_layers(self, few: bool) -> list[nn.Module]:
        """What fine-tuning trains: the heads, and with `few` the layer before."""
        return [self.slip, self.incipient, *([self.body[2]] if few else [])]

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        hidden = self.body(features)
        return self.slip(hidden), self.incipient(hidden)
