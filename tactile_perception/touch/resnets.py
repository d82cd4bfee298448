"""PyTouch's architectures, as options and as baselines. Needs torch; no node imports it."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from tactile_core.errors import TactileError

PRETRAINED = "timm/resnet18.a1_in1k"
CLIP_SIDE_PX = 112
_LAYERS = {
    2: (nn.Conv2d, nn.BatchNorm2d, nn.MaxPool2d),
    3: (nn.Conv3d, nn.BatchNorm3d, nn.MaxPool3d),
}


class _Block(nn.Module):
    def __init__(self, inputs: int, outputs: int, axes: int) -> None:
        super().__init__()
        conv, norm, _ = _LAYERS[axes]
        stride = outputs // inputs
        self.conv1, self.bn1 = conv(inputs, outputs, 3, stride, 1, bias=False), norm(outputs)
        self.conv2, self.bn2 = conv(outputs, outputs, 3, 1, 1, bias=False), norm(outputs)
        narrowing = (conv(inputs, outputs, 1, stride, bias=False), norm(outputs))
        self.downsample = nn.Sequential(*(narrowing if stride > 1 else ()))

    def forward(self, image: Tensor) -> Tensor:
        change = self.bn2(self.conv2(self.bn1(self.conv1(image)).relu()))
        return (change + self.downsample(image)).relu()


class ResNet18(nn.Module):
    """ResNet-18 over 2 or 3 axes, with one logit. Its layers have timm's names."""

    def __init__(self, channels: int, axes: int = 2) -> None:
        super().__init__()
        conv, norm, pool = _LAYERS[axes]
        self.conv1, self.bn1 = conv(channels, 64, 7, 2, 3, bias=False), norm(64)
        self.pool = pool(3, 2, 1)
        self.layer1, self.layer2, self.layer3, self.layer4 = (
            nn.Sequential(_Block(max(width // 2, 64), width, axes), _Block(width, width, axes))
            for width in (64, 128, 256, 512)
        )
        self.head = nn.Linear(512, 1)

    def forward(self, image: Tensor) -> Tensor:
        image = self.pool(self.bn1(self.conv1(image)).relu())
        return self.head(
            self.layer4(self.layer3(self.layer2(self.layer1(image)))).flatten(2).mean(2)
        )

    def load_imagenet(self) -> None:
        """Start from timm's weights, repeated over extra channels and over time."""
        from huggingface_hub import hf_hub_download
        from safetensors.torch import load_file

        try:
            stored = load_file(hf_hub_download(PRETRAINED, "model.safetensors"))
        except Exception as error:  # its HTTP client has errors of its own
            raise TactileError(
                f"Cannot fetch {PRETRAINED} ({error}). Use --from scratch."
            ) from None
        for name, ours in self.state_dict().items():
            if (theirs := stored.get(name)) is not None:
                theirs = theirs.unsqueeze(2) if ours.ndim == 5 else theirs
                repeats = [a // b for a, b in zip(ours.shape, theirs.shape, strict=True)]
                ours.copy_(theirs.repeat(repeats) * (theirs.numel() / ours.numel()))


def _normalised(rgb: Tensor) -> Tensor:
    """ImageNet's scaling of uint8 images whose last axis is RGB."""
    mean, deviation = (
        torch.tensor(levels, device=rgb.device)
        for levels in ([123.7, 116.3, 103.5], [58.4, 57.1, 57.4])
    )
    return (rgb.float() - mean) / deviation


class _OnResNet(nn.Module):
    def __init__(self, channels: int, axes: int = 2) -> None:
        super().__init__()
        self.resnet = ResNet18(channels, axes)

    def last_layers(self, few: bool) -> list[nn.Module]:
        """What fine-tuning trains: the head, and with `few` the last stage."""
        return [self.resnet.head, *([self.resnet.layer4] if few else [])]


class TouchResNet(_OnResNet):
    """Touch from a frame and its reference at 64x64. It finds no contacts."""

    def __init__(self) -> None:
        super().__init__(6)

    def forward(self, packed: Tensor) -> tuple[Tensor]:
        pair = torch.cat(
            [_normalised(packed[..., :3]), _normalised(packed[..., 3:6]) * packed[..., 6:].float()],
            3,
        )
        image = functional.interpolate(pair.permute(0, 3, 1, 2), (64, 64), mode="bilinear")
        return (self.resnet(image)[..., None, None],)


class SlipResNet(_OnResNet):
    """Slip from uint8 NxTxHxWx3 clips: frames stacked as channels, or convolved over time."""

    def __init__(self, frames: int, over_time: bool) -> None:
        super().__init__(3 if over_time else 3 * frames, 3 if over_time else 2)
        self._over_time = over_time

    def forward(self, clips: Tensor) -> tuple[Tensor]:
        clips = _normalised(clips)
        stacked = (
            clips.permute(0, 4, 1, 2, 3)
            if self._over_time
            else clips.permute(0, 1, 4, 2, 3).flatten(1, 2)
        )
        return (self.resnet(stacked),)
