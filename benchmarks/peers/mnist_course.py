"""The course's way: stock Paddle, softmax in `forward`, batches of 16 sliced from an array."""

import json

import numpy as np
import paddle
from paddle import nn

images, labels, test_images, test_labels = np.load("mnist.npz").values()
images, test_images = (x[:, None].astype("float32") / 255 for x in (images, test_images))
model = nn.Sequential(
    *(nn.Conv2D(1, 20, 5, padding=2), nn.ReLU(), nn.MaxPool2D(2)),
    *(nn.Conv2D(20, 20, 5, padding=2), nn.ReLU(), nn.MaxPool2D(2)),
    *(nn.Flatten(), nn.Linear(980, 10), nn.Softmax()),
)
optimizer = paddle.optimizer.Adam(0.001, parameters=model.parameters())
for epoch in range(2):
    for rows in np.random.default_rng(epoch).permutation(len(labels)).reshape(-1, 16):
        outputs = model(paddle.to_tensor(images[rows]))
        nn.functional.cross_entropy(outputs, paddle.to_tensor(labels[rows])).backward()
        optimizer.step()
        optimizer.clear_grad()
with paddle.no_grad():
    digits = [model(paddle.to_tensor(x)).argmax(1).numpy() for x in np.split(test_images, 100)]
print(json.dumps({"accuracy": np.mean(np.concatenate(digits) == test_labels)}))
