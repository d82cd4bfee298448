"""SD Mask R-CNN's network, from torchvision, on a ResNet-18. Needs torch; no node imports it."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torchvision.models.detection import MaskRCNN
from torchvision.models.detection.anchor_utils import AnchorGenerator
from torchvision.models.detection.backbone_utils import resnet_fpn_backbone
from torchvision.ops import masks_to_boxes

from tactile_core.arrays import Array
from tactile_core.training import Batch, mixed_precision
from tactile_perception.segmentation.planes import PLANES, Reduced


class MaskRcnn(nn.Module):
    """One class, trained from scratch, on the same planes and at the same size as `VoteNet`."""

    outputs = ("masks", "scores")

    def __init__(self) -> None:
        super().__init__()
        backbone = resnet_fpn_backbone(
            backbone_name="resnet18", weights=None, norm_layer=nn.BatchNorm2d, trainable_layers=5
        )
        backbone.body.conv1 = nn.Conv2d(PLANES, 64, 7, 2, 3, bias=False)
        self.detector = MaskRCNN(
            backbone,
            2,
            image_mean=[0] * PLANES,
            image_std=[1] * PLANES,
            rpn_anchor_generator=AnchorGenerator(
                tuple((12 << n,) for n in range(5)), ((0.5, 1, 2),) * 5
            ),
            rpn_post_nms_top_n_train=300,
            rpn_post_nms_top_n_test=300,
            box_batch_size_per_image=32,
            box_nms_thresh=0.35,
            box_detections_per_img=50,
            _skip_resize=True,
        )

    def last_layers(self, few: bool) -> list[nn.Module]:
        """What fine-tuning trains: the heads, and with `few` the proposals too."""
        return [self.detector.roi_heads, *([self.detector.rpn] if few else [])]

    def forward(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        found = self.detector([planes[0]])[0]
        return found["masks"], found["scores"]

    @staticmethod
    def targets(views: Sequence[Reduced], labels: Array, rng: np.random.Generator) -> Batch:
        """Instance labels at the size of the input, and a seed for torchvision's own sampling."""
        return labels, rng.integers(1 << 31, size=1)

    def losses(self, planes: Tensor, labels: Tensor, seed: Tensor) -> dict[str, Tensor]:
        """Against `targets`."""
        torch.manual_seed(int(seed))
        targets = []
        for truth in labels:
            numbers = truth.unique()
            masks = truth == numbers[numbers > 0, None, None]
            boxes = masks_to_boxes(masks) + torch.tensor([0, 0, 1, 1], device=planes.device)
            ones = torch.ones(len(masks), dtype=torch.long, device=planes.device)
            targets.append({"masks": masks.byte(), "boxes": boxes, "labels": ones})
        with mixed_precision(str(planes.device)):
            return {
                name: loss.float() for name, loss in self.detector(list(planes), targets).items()
            }
