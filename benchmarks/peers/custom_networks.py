"""Networks that a learner might write, in Paddle and in PyTorch, from one description.

    python benchmarks/peers/custom_networks.py paddle|plain|torch NAME...

prints the milliseconds of a training step with Adam. The names that end in "functional" are
subclasses that call F.relu and F.max_pool2d, and the others are `nn.Sequential`.
"""

import json
import statistics
import sys
import time

import numpy as np

FRAMEWORK = sys.argv[1]
if FRAMEWORK == "torch":
    import torch
    from torch import nn
    from torch.nn import functional as F

    Module, ModuleList = nn.Module, nn.ModuleList
    Conv, Norm, Pool, Average = nn.Conv2d, nn.BatchNorm2d, nn.MaxPool2d, nn.AdaptiveAvgPool2d
    BATCH_FIRST = {"batch_first": True}
else:
    from paddle_course import F, fit, nn, paddle

    Module, ModuleList = nn.Layer, nn.LayerList
    Conv, Norm, Pool, Average = nn.Conv2D, nn.BatchNorm2D, nn.MaxPool2D, nn.AdaptiveAvgPool2D
    BATCH_FIRST = {}
WARM_UP_STEPS, SECONDS, VOCABULARY = 3, 1.0, 5000


class Functional(Module):
    """The same layers, with the activations and the pooling as functions."""

    def __init__(self, *layers):
        super().__init__()
        self.parts = ModuleList(layers)

    def forward(self, x):
        for layer in self.parts:
            if isinstance(layer, nn.ReLU):
                x = F.relu(x)
            else:
                x = F.max_pool2d(x, 2) if isinstance(layer, Pool) else layer(x)
        return x


class Residual(Module):
    def __init__(self, chain, inputs, outputs, stride):
        super().__init__()
        first = Conv(inputs, outputs, 3, stride, 1), Norm(outputs), nn.ReLU()
        self.body = chain(*first, Conv(outputs, outputs, 3, 1, 1), Norm(outputs))
        self.shortcut, self.relu = nn.Identity(), chain(nn.ReLU())
        if stride > 1:
            self.shortcut = chain(Conv(inputs, outputs, 1, stride), Norm(outputs))

    def forward(self, x):
        return self.relu(self.body(x) + self.shortcut(x))


def build_lenet(chain, channels, side):
    features = 16 * (((side - 4) // 2 - 4) // 2) ** 2
    return chain(
        *(Conv(channels, 6, 5), nn.ReLU(), Pool(2), Conv(6, 16, 5), nn.ReLU(), Pool(2)),
        *(nn.Flatten(), nn.Linear(features, 120), nn.ReLU(), nn.Linear(120, 84), nn.ReLU()),
        nn.Linear(84, 10),
    )


def build_vgg(chain, channels, side):
    layers = []
    for width in (32, 64, 128):
        layers += [Conv(channels, width, 3, 1, 1), nn.ReLU(), Conv(width, width, 3, 1, 1)]
        layers += [nn.ReLU(), Pool(2)]
        channels = width
    head = nn.Linear(128 * (side // 8) ** 2, 128), nn.ReLU(), nn.Dropout(0.5), nn.Linear(128, 10)
    return chain(*layers, nn.Flatten(), *head)


def build_resnet(chain, channels, side):
    stem = Conv(channels, 32, 3, 1 + (side > 32), 1), Norm(32), nn.ReLU()
    shapes = (32, 32, 1), (32, 64, 2), (64, 64, 1), (64, 128, 2), (128, 128, 1)
    blocks = [Residual(chain, *shape) for shape in shapes]
    return chain(*stem, *blocks, Average(1), nn.Flatten(), nn.Linear(128, 10))


class Recurrent(Module):
    def __init__(self):
        super().__init__()
        self.embedding, self.fc = nn.Embedding(VOCABULARY, 128), nn.Linear(128, 10)
        self.lstm = nn.LSTM(128, 128, **BATCH_FIRST)

    def forward(self, tokens):
        _, (hidden, _) = self.lstm(self.embedding(tokens))
        return self.fc(hidden[-1])


class Transformer(Module):
    def __init__(self):
        super().__init__()
        self.embedding, self.fc = nn.Embedding(VOCABULARY, 128), nn.Linear(128, 10)
        layers = [nn.TransformerEncoderLayer(128, 4, 256, **BATCH_FIRST) for _ in range(2)]
        self.encoder = nn.Sequential(*layers)

    def forward(self, tokens):
        return self.fc(self.encoder(self.embedding(tokens)).mean(1))


def build(name):
    """The network and a batch, for a name such as "vgg-32-functional" or "lstm-100"."""
    kind, size, *style = name.split("-")
    rng, size = np.random.default_rng(0), int(size)
    batch_size = 64 if kind in ("lenet", "lstm") else 32 if size <= 64 else 16
    labels = rng.integers(10, size=batch_size)
    if kind in ("lstm", "transformer"):
        tokens = rng.integers(VOCABULARY, size=(batch_size, size))
        return Recurrent() if kind == "lstm" else Transformer(), tokens, labels
    channels = 1 if size == 28 else 3
    model = globals()[f"build_{kind}"](Functional if style else nn.Sequential, channels, size)
    return model, rng.random((batch_size, channels, size, size), np.float32), labels


def measure_step(name):
    model, inputs, labels = build(name)
    times = []

    def generate_batches():
        while len(times) < WARM_UP_STEPS + 6 or times[-1] - times[WARM_UP_STEPS] < SECONDS:
            times.append(time.perf_counter())
            yield inputs, np.random.default_rng(len(times)).permutation(labels)

    if FRAMEWORK == "torch":
        optimizer = torch.optim.Adam(model.parameters())
        for x, y in generate_batches():
            F.cross_entropy(model(torch.from_numpy(x)), torch.from_numpy(y)).backward()
            optimizer.step()
            optimizer.zero_grad()
    else:
        optimizer = paddle.optimizer.Adam(parameters=model.parameters())
        fit(model, F.cross_entropy, optimizer, generate_batches, accelerate=FRAMEWORK != "plain")
    return round(1000 * statistics.median(np.diff(times[WARM_UP_STEPS:])), 2)


print(json.dumps({name: measure_step(name) for name in sys.argv[2:]}))
