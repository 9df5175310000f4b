"""The MNIST network in PyTorch, with our "fast" settings or the "course" ones."""

import torch
from peers.plain import photos, read_idx, read_pictures
from peers.torch_parts import accuracy, fit, outputs
from torch import nn


def train(data, recipe="fast"):
    images, labels = read_idx(data, "train")
    is_fast = recipe == "fast"
    count = len(labels) * 5 // 6  # the others validate
    pixels, wanted = torch.tensor(images[:count]), torch.tensor(labels)
    model = nn.Sequential(
        *(nn.Conv2d(1, 20, 5, padding=2), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(20, 20, 5, padding=2), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Flatten(), nn.Linear(980, 10)),
    )
    if is_fast:
        optimizer = torch.optim.AdamW(model.parameters(), 0.01, (0.8, 0.95), weight_decay=0.1)
    else:
        optimizer = torch.optim.Adam(model.parameters(), 0.001)
    loss, loop = (
        nn.CrossEntropyLoss(label_smoothing=0.05 * is_fast),
        (64, 1) if is_fast else (16, 2),
    )
    fit(optimizer, lambda k: loss(model(pixels[k] / 255), wanted[k]), count, *loop, not is_fast)
    torch.save(model, "peer.pt")
    return evaluate(data)


def evaluate(data):
    images, labels = read_idx(data, "t10k")
    return accuracy(outputs(torch.load("peer.pt", weights_only=False), images), labels)


def infer(folder):
    """Resize and invert, as the course does. That misreads half of real photos."""
    pixels = 255 - read_pictures(photos(folder), 28, "L")
    return outputs(torch.load("peer.pt", weights_only=False), pixels).argmax(1).tolist()
