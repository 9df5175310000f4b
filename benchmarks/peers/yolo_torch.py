"""Our YOLOv3 in PyTorch. Augmentation, targets, NMS and mAP are our own NumPy code."""

import itertools
from pathlib import Path

import cv2
import numpy as np
import torch
from peers.plain import photos, read_voc
from peers.torch_parts import FrozenResNet18, MobileNetV4ForBoxes, fit
from PIL import Image
from torch import nn
from torch.nn import functional as F

from paddle_course.data.pictures.images import as_input
from paddle_course.yolo.anchors import ANCHORS, STRIDES, anchors_by_grid
from paddle_course.yolo.augment import Scene, augment_scene, mosaic
from paddle_course.yolo.boxes import MIN_SCORE, box_iou, detect
from paddle_course.yolo.metrics import report
from paddle_course.yolo.targets import encode_targets

CLASSES, SHAPE = ["ellipse", "pieslice", "rectangle"], (192, 256)
PRIORS = np.array(ANCHORS) * 256 / 416


def unit(before, width, kernel, stride=1):
    conv = nn.Conv2d(before, width, kernel, stride, kernel // 2, bias=False)
    nn.init.kaiming_normal_(conv.weight)  # Paddle's default; PyTorch's own acts as a higher rate
    return nn.Sequential(conv, nn.BatchNorm2d(width), nn.LeakyReLU(0.1))


class SmallDarknet(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(unit(3, 12, 3, 2), unit(12, 24, 3, 2))
        self.stages = nn.ModuleList(
            nn.Sequential(unit(a, b, 3, 2), unit(b, b // 2, 1), unit(b // 2, b, 3))
            for a, b in ((24, 48), (48, 96), (96, 128))
        )

    def forward(self, x):
        x, features = self.stem(x), []
        for halve, squeeze, expand in self.stages:
            x = halve(x)
            features.append(x := x + expand(squeeze(x)))
        return features


BACKBONES = {"small": SmallDarknet, "mobilenetv4": MobileNetV4ForBoxes, "resnet18": FrozenResNet18}


class Head(nn.Module):
    def __init__(self, inputs, coarser, width):
        super().__init__()
        self.from_coarser = unit(coarser, width, 1) if coarser else None
        first = unit(inputs + width * bool(coarser), width, 1)
        self.mix = nn.Sequential(first, unit(width, 2 * width, 3), unit(2 * width, width, 1))
        self.out = nn.Sequential(unit(width, 2 * width, 3), nn.Conv2d(2 * width, 24, 1))
        nn.init.normal_(self.out[1].weight, std=0.01)
        self.out[1].bias.data = torch.tensor([0.0, 0, 0, 0, -5, 0, 0, 0] * 3)

    def forward(self, x, coarser):
        if self.from_coarser:
            x = torch.cat([F.interpolate(self.from_coarser(coarser), scale_factor=2), x], 1)
        return self.out(mixed := self.mix(x)), mixed


class YOLOv3(nn.Module):
    def __init__(self, backbone):
        super().__init__()
        is_small = backbone == "small"
        self.backbone = BACKBONES[backbone]()
        channels, width = ((128, 96, 48), 64) if is_small else (self.backbone.channels[::-1], 96)
        fine = 32 if backbone == "mobilenetv4" else 24
        self.heads = nn.ModuleList(map(Head, channels, (0, width, 48), (width, 48, fine)))

    def forward(self, scenes):
        pixels = torch.from_numpy(as_input(np.array([scene.picture for scene in scenes])))
        outputs, coarser = [], None
        for head, features in zip(self.heads, self.backbone(pixels)[::-1], strict=True):
            output, coarser = head(features, coarser)
            outputs.append(output)
        return outputs


def by_slot(output):
    """[N,3,H,W,5+C]"""
    return output.unflatten(1, (3, -1)).movedim(2, -1)


def decode_boxes(slots, priors, stride):
    rows, columns = torch.meshgrid(*map(torch.arange, slots.shape[2:4]), indexing="ij")
    centre = (torch.stack([columns, rows], -1) + slots[..., :2].sigmoid()) * stride
    size = torch.tensor(priors.tolist())[:, None, None] * slots[..., 2:4].exp()
    return torch.cat([centre - size / 2, centre + size / 2], -1)


def decode(outputs):
    boxes, scores = [], []
    for slots, *grid in zip(map(by_slot, outputs), anchors_by_grid(PRIORS), STRIDES, strict=True):
        boxes.append(decode_boxes(slots, *grid).flatten(1, 3))
        scores.append((slots[..., 4:5].sigmoid() * slots[..., 5:].sigmoid()).flatten(1, 3))
    return torch.cat(boxes, 1).numpy(), torch.cat(scores, 1).numpy()


def loss_of(outputs, scenes, location_weight):
    boxes, labels = [s.boxes for s in scenes], [s.labels for s in scenes]
    total, bce = 0, lambda x, y: F.binary_cross_entropy_with_logits(x, y, reduction="none")
    targets = encode_targets(boxes, labels, SHAPE, len(CLASSES), PRIORS, 0.4)
    for output, target, *grid in zip(
        outputs, targets, anchors_by_grid(PRIORS), STRIDES, strict=True
    ):
        guessed = decode_boxes(by_slot(output.detach()), *grid).numpy()
        overlap = [box_iou(*pair).max(0, initial=0) for pair in zip(boxes, guessed, strict=True)]
        wanted, place, kind, weight = map(torch.from_numpy, list(vars(target).values())[:4])
        slots, has_box = by_slot(output), wanted > 0
        counts = has_box | torch.from_numpy(np.reshape(overlap, wanted.shape) <= 0.6)
        own, place, kind = slots[has_box], *(x.movedim(2, -1)[has_box] for x in (place, kind))
        box = bce(own[:, :2], place[:, :2]) + (own[:, 2:4] - place[:, 2:]).abs()
        total += (counts * bce(slots[..., 4], wanted)).sum() + bce(own[:, 5:], kind).sum()
        total += location_weight * (weight[has_box] * box.sum(1)).sum()
    return total / len(scenes)


def pixels_of(picture):
    return np.asarray(picture.resize(SHAPE[::-1], Image.Resampling.BILINEAR))


def read(folder):
    scenes = []
    for path in photos(folder):
        names, boxes = read_voc(path.with_suffix(".xml"))
        labels = np.array([CLASSES.index(name) for name in names])
        scenes.append(Scene(pixels_of(Image.open(path)), boxes * 256 / 640, labels))
    return scenes


def train(data, backbone, size, epochs):
    scenes, model, random = read(Path(data, "train")), YOLOv3(backbone), np.random.default_rng(0)

    def varied(row):  # as ours varies large objects
        if random.random() < 0.25:
            rows = [row, *random.integers(len(scenes), size=3)]
            return mosaic([scenes[k] for k in rows], SHAPE, random, True)
        return augment_scene(scenes[row], SHAPE, random, True, 1.6)

    def loss(rows):
        chosen = [varied(row) for row in rows]
        return loss_of(model(chosen), chosen, 1 if backbone == "small" else 2.5)

    groups = [{"params": model.heads.parameters()}, {"params": model.backbone.parameters()}]
    if backbone == "mobilenetv4":
        groups[1]["lr"] = 0.0001
    optimizer = torch.optim.AdamW(groups, 0.004, (0.9, 0.99), weight_decay=0.05)
    fit(optimizer, loss, len(scenes), 8, epochs)
    torch.save(model.eval(), "peer.pt")
    return evaluate(data)


@torch.no_grad()
def find(scenes, score, model=None):
    model = model or torch.load("peer.pt", weights_only=False)
    for start in range(0, len(scenes), 8):
        for boxes, scores in zip(*decode(model(scenes[start : start + 8])), strict=True):
            yield detect(boxes, scores, score)


def evaluate(data):
    scenes = read(Path(data, "test"))
    return report(scenes, list(find(scenes, MIN_SCORE)), CLASSES).map50


def infer(folder):
    """It draws nothing."""
    return list(find([Scene(pixels_of(Image.open(p)), None, None) for p in photos(folder)], 0.3))


def video(name):
    """It draws plain rectangles, and writes the video again."""
    model, capture = torch.load("peer.pt", weights_only=False), cv2.VideoCapture(name)
    writer = cv2.VideoWriter("peer.mp4", cv2.VideoWriter.fourcc(*"mp4v"), 30, (1280, 720))
    frames = itertools.takewhile(lambda pair: pair[0], iter(capture.read, None))
    while batch := [frame for _, frame in itertools.islice(frames, 8)]:
        small = [cv2.resize(frame, SHAPE[::-1], interpolation=cv2.INTER_AREA) for frame in batch]
        scenes = [Scene(pixels[..., ::-1], None, None) for pixels in small]
        for frame, found in zip(batch, find(scenes, 0.3, model), strict=True):
            for box in np.rint(found.boxes * ([1280 / 256, 720 / 192] * 2)).astype(int):
                cv2.rectangle(frame, box[:2], box[2:], (255, 0, 0), 2)
            writer.write(frame)
    writer.release()
