"""The classifiers in PyTorch, on pictures that are decoded once."""

from pathlib import Path

import numpy as np
import torch
from peers.plain import photos, read_idx, read_pictures
from peers.torch_parts import PRETRAINED, accuracy, fit, outputs
from torch import nn

# For each network: the batch size and the learning rate.
SETTINGS = {"mlp": (256, 0.004), "cnn": (64, 0.005), "mobilenetv4": (64, 0.005)}
SETTINGS["resnet18"] = SETTINGS["mobilenetv4"]
SIDES = {"mobilenetv4": 224, "resnet18": 160}


def network(net, inputs):
    if net in PRETRAINED:
        return nn.Sequential(nn.BatchNorm1d(inputs, affine=False), nn.Linear(inputs, 3))
    if net == "mlp":
        return nn.Sequential(nn.Flatten(), nn.Linear(784, 256), nn.ReLU(), nn.Linear(256, 10))
    layers = []
    for before, width, pool in (
        (1, 24, nn.MaxPool2d),
        (24, 48, nn.MaxPool2d),
        (48, 64, nn.Identity),
    ):
        conv = nn.Conv2d(before, width, 3, padding=1, bias=False)
        layers += [conv, pool(2), nn.BatchNorm2d(width), nn.ReLU()]
    return nn.Sequential(*layers, nn.Flatten(), nn.Linear(3136, 96), nn.ReLU(), nn.Linear(96, 10))


def features(net, paths, views=1):
    """Times 255, like pixels. Further views are shifted, as ours are."""
    backbone = PRETRAINED[net]()

    def pooled(x):
        fine, middle, coarse = backbone(x)
        middles = [middle.relu(), (-middle).relu()] if net == "mobilenetv4" else [middle]
        return torch.cat([stage.mean((2, 3)) for stage in (fine, *middles, coarse)], 1).sqrt()

    pixels = read_pictures(paths, SIDES[net], "RGB")
    pixels = np.concatenate([np.roll(pixels, 3 * view, (2, 3)) for view in range(views)])
    return 255 * outputs(pooled, pixels, 16).numpy()


def read(data, split, net):
    if not Path(data, split).is_dir():
        return read_idx(data, split.replace("test", "t10k"))
    paths = photos(Path(data, split))
    views = int(np.clip(480 // len(paths), 1, 4)) if split == "train" else 1
    labels = np.unique([path.parent.name for path in paths], return_inverse=True)[1]
    return features(net, paths, views), np.tile(labels, views)


def train(data, net, epochs=10):
    x, labels = map(torch.tensor, read(data, "train", net))
    model, (batch_size, rate) = network(net, x.shape[1]), SETTINGS[net]
    optimizer = torch.optim.AdamW(model.parameters(), rate, weight_decay=0.03)
    loss, loop = nn.CrossEntropyLoss(label_smoothing=0.05), (batch_size, epochs)
    fit(optimizer, lambda rows: loss(model(x[rows] / 255), labels[rows]), len(labels), *loop)
    torch.save((net, model.eval()), "peer.pt")
    return evaluate(data)


def evaluate(data):
    net, model = torch.load("peer.pt", weights_only=False)
    x, labels = read(data, "test", net)
    return accuracy(outputs(model, x), labels)


def infer(folder):
    net, model = torch.load("peer.pt", weights_only=False)
    paths = photos(folder)
    x = features(net, paths) if net in PRETRAINED else read_pictures(paths, 28, "L")
    return outputs(model, x).argmax(1).tolist()
