"""The hand detector: torchvision's Faster R-CNN, with one class, on a timm backbone."""

from typing import Any, NamedTuple, Self

import torch
from torch import Tensor, nn
from torchvision.models.detection import FasterRCNN
from torchvision.models.detection.anchor_utils import AnchorGenerator
from torchvision.models.detection.faster_rcnn import FastRCNNPredictor, TwoMLPHead
from torchvision.models.detection.image_list import ImageList
from torchvision.ops import MultiScaleRoIAlign

from signscribe.core.errors import SignscribeError
from signscribe.networks.backbones.frames import Standardise, freeze_stages, timm_backbone

_STRIDE, _POOLED = 16, 5
_ANCHORS = (0.05, 0.1, 0.2, 0.4)
"""As shares of the picture's longer side."""


class BoxBatch(NamedTuple):
    pictures: Tensor
    """(count, height, width, 3) RGB bytes."""
    boxes: Tensor
    """(count, most hands, 4), padded with zeros."""


class _Trunk(nn.Module):
    """A backbone up to its map of stride 16, which is where Faster R-CNN's authors cut theirs."""

    def __init__(self, name: str, size: int, weights: str) -> None:
        super().__init__()
        self.layers = timm_backbone(name, size, weights, "hands.network.backbone")
        settings = self.layers.eval().pretrained_cfg
        self.standardise = Standardise(settings["mean"], settings["std"])
        self._pretrained = False
        try:
            self._index = [stage["reduction"] for stage in self.layers.feature_info].index(_STRIDE)
            self.out_channels = self.layers.feature_info[self._index]["num_chs"]
            self.layers.prune_intermediate_layers([self._index])
            with torch.no_grad():
                found = self(torch.zeros(1, 64, 96, 3)).shape
            if found != (1, self.out_channels, 4, 6):
                raise ValueError(found)
        except (RuntimeError, AssertionError, AttributeError, TypeError, ValueError) as error:
            raise SignscribeError(
                f"hands.network.backbone must be convolutional, such as resnet50.a1_in1k, not {name}"
            ) from error

    def keep_early_layers(self) -> None:
        self._pretrained = True
        freeze_stages(self.layers, max(1, self._index - 1))

    def train(self, mode: bool = True) -> Self:
        """Batches are too small to improve on pretrained statistics."""
        return super().train(mode and not self._pretrained)

    def forward(self, pictures: Tensor) -> Tensor:
        return self.layers.forward_intermediates(
            self.standardise(pictures), [self._index], stop_early=True, intermediates_only=True
        )[0]


class HandDetector(nn.Module):
    """`weights`, for the backbone, is `hub`, `none` or a file."""

    def __init__(self, backbone: str, size: int, width: int, weights: str = "none") -> None:
        super().__init__()
        trunk = _Trunk(backbone, size, weights).to(memory_format=torch.channels_last)
        sizes = tuple(round(share * size) for share in _ANCHORS)
        whole = FasterRCNN(
            trunk,
            rpn_anchor_generator=AnchorGenerator((sizes,), ((0.5, 1.0, 2.0),)),
            rpn_pre_nms_top_n_train=600,
            rpn_post_nms_top_n_train=200,
            rpn_pre_nms_top_n_test=300,
            rpn_post_nms_top_n_test=40,
            rpn_batch_size_per_image=128,
            box_roi_pool=MultiScaleRoIAlign(["0"], _POOLED, 2),
            box_head=TwoMLPHead(trunk.out_channels * _POOLED**2, width),
            box_predictor=FastRCNNPredictor(width, 2),
            box_batch_size_per_image=32,
            # The caller drops the unlikely ones. Left with none, OpenVINO would give a box from its last run.
            box_score_thresh=-1.0,
            # All are kept, since those on one hand are averaged afterwards.
            box_nms_thresh=1.0,
            box_detections_per_img=40,
        )
        # Its own resizing is left out: pictures come in the size at which they are to be read.
        self.backbone, self.proposals, self.judge = whole.backbone, whole.rpn, whole.roi_heads

    def keep_early_layers(self) -> None:
        """For a backbone with weights: its first stages and all its statistics stay as they are."""
        self.backbone.keep_early_layers()

    def _run(self, pictures: Tensor, targets: list[dict[str, Tensor]] | None) -> Any:
        maps = {"0": self.backbone(pictures).float()}
        sizes = [(int(pictures.shape[1]), int(pictures.shape[2]))] * int(pictures.shape[0])
        # Sixteen bits cannot hold a box's edge to the pixel.
        with torch.autocast(pictures.device.type, enabled=False):
            images = ImageList(pictures.permute(0, 3, 1, 2), sizes)
            proposals, first_losses = self.proposals(images, maps, targets)
            found, second_losses = self.judge(maps, proposals, sizes, targets)
        return found, second_losses | first_losses

    def forward(self, picture: Tensor) -> tuple[Tensor, Tensor]:
        """(1, height, width, 3) to (hands, 4) boxes and their scores."""
        (found,), _ = self._run(picture, None)
        return found["boxes"], found["scores"]

    def losses(self, batch: BoxBatch) -> dict[str, Tensor]:
        real = [boxes[boxes[:, 2] > 0] for boxes in batch.boxes]
        targets = [{"boxes": boxes, "labels": boxes.new_ones(len(boxes), dtype=torch.long)} for boxes in real]
        return self._run(batch.pictures, targets)[1]
