"""The course's way in PyTorch: a DataLoader, a transform for each picture, SGD for 10 epochs."""

import json
import sys

import numpy as np
import torch
from PIL import Image
from torch import nn
from torch.utils.data import DataLoader, Dataset


class Pictures(Dataset):
    """The steps of torchvision's FashionMNIST with ToTensor, without the time to import it."""

    def __init__(self, images, labels):
        self.images, self.labels = torch.from_numpy(images), torch.from_numpy(labels)

    def __len__(self):
        return len(self.labels)

    def __getitem__(self, index):
        picture = Image.fromarray(self.images[index].numpy())
        pixels = torch.from_numpy(np.array(picture)).view(28, 28, 1).permute(2, 0, 1).contiguous()
        return pixels.to(torch.float32).div(255), int(self.labels[index])


images, labels, test_images, test_labels = np.load("fashion.npz").values()
if sys.argv[1] == "softmax":
    model = nn.Sequential(nn.Flatten(), nn.Linear(784, 10))
else:
    model = nn.Sequential(nn.Flatten(), nn.Linear(784, 256), nn.ReLU(), nn.Linear(256, 10))
optimizer = torch.optim.SGD(model.parameters(), 0.1)
for _ in range(10):
    for x, y in DataLoader(Pictures(images, labels), 256, shuffle=True):
        nn.functional.cross_entropy(model(x), y).backward()
        optimizer.step()
        optimizer.zero_grad()
with torch.no_grad():
    test = DataLoader(Pictures(test_images, test_labels), 256)
    right = sum((model(x).argmax(1) == y).sum().item() for x, y in test)
print(json.dumps({"accuracy": right / len(test_labels)}))
