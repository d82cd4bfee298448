"""The joint touch and contact network. Needs torch; no node imports it."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from tactile_core.layers import conv, doubled


class ContactNet(nn.Module):
    """A small U-Net from `contact_input` to logits of touch (15x20) and contact (60x80).

    Widths are multiples of 16, which fill the vector registers that the runtime uses.
    """

    def __init__(self) -> None:
        super().__init__()
        self.fine = nn.Sequential(conv(7, 16, 4, 2), conv(16, 16))
        self.middle = nn.Sequential(conv(16, 32, 3, 2), conv(32, 32))
        self.coarse = nn.Sequential(conv(32, 48, 3, 3), conv(48, 48), conv(48, 48))
        self.context = nn.Conv2d(48, 32, 1)
        self.up_coarse = nn.Conv2d(48, 32, 1)
        self.merge_middle = conv(32, 32)
        self.up_middle = nn.Conv2d(32, 16, 1)
        self.merge_fine = conv(16, 16)
        self.touch = nn.Conv2d(32, 1, 1)
        self.contact = nn.Conv2d(16, 4, 1)

    def last_layers(self, few: bool) -> list[nn.Module]:
        """What fine-tuning trains: the heads, and with `few` the decoder too."""
        decoder = [self.context, self.up_coarse, self.merge_middle, self.up_middle, self.merge_fine]
        return [self.touch, self.contact, *(decoder if few else [])]

    def forward(self, packed: Tensor) -> tuple[Tensor, Tensor]:
        planes = packed.permute(0, 3, 1, 2).float()
        # In logarithms less their means, exposure and colour balance cancel.
        light = torch.log(planes[:, :6] + 12)
        light = light - light.mean((2, 3), keepdim=True)
        change = 8 * (light[:, :3] - light[:, 3:])
        fine = self.fine(torch.cat([change, light[:, :3], planes[:, 6:]], 1))
        middle = self.middle(fine)
        coarse = self.coarse(middle)
        wide = self.up_coarse(coarse) + self.context(functional.adaptive_avg_pool2d(coarse, 1))
        middle = self.merge_middle(middle + functional.interpolate(wide, size=(15, 20)))
        fine = self.merge_fine(fine + doubled(self.up_middle(middle)))
        # A pixel shuffle, spelt out: the runtime's own operator is ten times slower.
        contact = self.contact(fine).reshape(-1, 2, 2, 30, 40).permute(0, 3, 1, 4, 2)
        return self.touch(middle), contact.reshape(-1, 1, 60, 80)
