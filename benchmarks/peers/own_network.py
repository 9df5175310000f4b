"""Two networks that a learner might write, and the loop that the course gives them."""

import numpy as np
import paddle
from paddle import nn
from paddle.nn import functional as F
from peers.plain import read_idx

from paddle_course.files import BUNDLED


class LeNet(nn.Layer):
    def __init__(self):
        super().__init__()
        self.conv1, self.conv2 = nn.Conv2D(1, 6, 5, padding=2), nn.Conv2D(6, 16, 5)
        self.pool, self.fc1, self.fc2 = nn.MaxPool2D(2), nn.Linear(400, 120), nn.Linear(120, 10)

    def forward(self, x):
        x = self.pool(F.relu(self.conv2(self.pool(F.relu(self.conv1(x))))))
        return self.fc2(F.relu(self.fc1(x.flatten(1))))


class WithNormAndDropout(nn.Sequential):
    def __init__(self):
        super().__init__(
            *(nn.Conv2D(1, 16, 3, padding=1), nn.BatchNorm2D(16), nn.ReLU(), nn.MaxPool2D(2)),
            *(nn.Conv2D(16, 32, 3, padding=1), nn.BatchNorm2D(32), nn.ReLU(), nn.MaxPool2D(2)),
            *(nn.Flatten(), nn.Dropout(0.25), nn.Linear(32 * 7 * 7, 10)),
        )


def through_the_lesson(name):
    from paddle_course import mnist

    return mnist.train(net=globals()[name]).metrics.accuracy


def in_a_plain_loop(name):
    model, (images, labels) = globals()[name](), read_idx(BUNDLED / "mnist", "train")
    optimizer = paddle.optimizer.AdamW(0.004, parameters=model.parameters())
    for rows in np.array_split(np.random.default_rng(0).permutation(50_000), 50_000 // 64):
        x = paddle.to_tensor(images[rows].reshape(-1, 1, 28, 28) / np.float32(255))
        F.cross_entropy(model(x), paddle.to_tensor(labels[rows].astype("int64"))).backward()
        optimizer.step()
        optimizer.clear_grad()
    images, labels = read_idx(BUNDLED / "mnist", "t10k")
    model.eval()
    with paddle.no_grad():
        batches = np.array_split(images.reshape(-1, 1, 28, 28) / np.float32(255), 100)
        logits = np.concatenate([model(paddle.to_tensor(x)).numpy() for x in batches])
    return float(np.mean(logits.argmax(axis=1) == labels))
