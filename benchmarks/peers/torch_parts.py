"""What the PyTorch peers share. They get our networks and our settings, on all cores."""

import torch
from safetensors.torch import load_file
from torch.nn import functional as F

from paddle_course.data.pretrained import pretrained_weights


def fit(optimizer, loss_of, count, batch_size, epochs, is_constant=False):
    batches = [rows for _ in range(epochs) for rows in torch.randperm(count).split(batch_size)]
    rates = [group["lr"] for group in optimizer.param_groups]
    for step, rows in enumerate(batches):
        progress = (step + 0.5) / len(batches)
        factor = 1 if is_constant else min(progress / 0.2, (1 - progress) / 0.8)
        for group, rate in zip(optimizer.param_groups, rates, strict=True):
            group["lr"] = rate * factor
        loss_of(rows).backward()
        optimizer.step()
        optimizer.zero_grad()


@torch.no_grad()
def outputs(model, pixels, batch_size=128):
    return torch.cat([model(batch / 255) for batch in torch.tensor(pixels).split(batch_size)])


def accuracy(logits, labels):
    return float((logits.argmax(1).numpy() == labels).mean())


class Frozen(torch.nn.Module):
    """The features at 1/8, 1/16 and 1/32, by the operations of timm's own models."""

    def __init__(self):
        super().__init__()
        self.weights = load_file(pretrained_weights(self.repository, otherwise="another network"))

    def unit(self, x, conv, norm, stride=1):
        kernel = self.weights[f"{conv}.weight"]
        names = ("running_mean", "running_var", "weight", "bias")
        x = F.conv2d(
            x, kernel, None, stride, kernel.shape[-1] // 2, 1, x.shape[1] // kernel.shape[1]
        )
        return F.batch_norm(x, *(self.weights[f"{norm}.{name}"] for name in names))

    def forward(self, x):
        mean, std = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
        return self.stages((x - mean) / std)


class FrozenResNet18(Frozen):
    repository, channels = "timm/resnet18.a1_in1k", (128, 256, 512)

    def stages(self, x):
        x = F.max_pool2d(self.unit(x, "conv1", "bn1", 2).relu_(), 3, 2, 1)
        features = []
        for name in (f"layer{stage}.{block}" for stage in (1, 2, 3, 4) for block in (0, 1)):
            halves = f"{name}.downsample.0.weight" in self.weights
            y = self.unit(x, f"{name}.conv1", f"{name}.bn1", 1 + halves).relu_()
            y = self.unit(y, f"{name}.conv2", f"{name}.bn2")
            x = self.unit(x, f"{name}.downsample.0", f"{name}.downsample.1", 2) if halves else x
            features.append(x := (x + y).relu_())
        return features[3::2]


class FrozenMobileNetV4(Frozen):
    repository, channels = "timm/mobilenetv4_conv_small.e2400_r224_in1k", (64, 96, 960)

    def plain(self, x, name, stride=1):
        return self.unit(x, f"blocks.{name}.conv", f"blocks.{name}.bn1", stride).relu_()

    def bottleneck(self, x, name, stride):
        y = x
        for part in ("dw_start", "pw_exp", "dw_mid", "pw_proj"):
            if f"{name}.{part}.conv.weight" in self.weights:
                step = stride if part == "dw_mid" else 1
                y = self.unit(y, f"{name}.{part}.conv", f"{name}.{part}.bn", step)
                y = y.relu_() if part in ("pw_exp", "dw_mid") else y
        return x + y if stride == 1 else y

    def stages(self, x):
        x = self.unit(x, "conv_stem", "bn1", 2).relu_()
        for stage in (0, 1):
            x = self.plain(self.plain(x, f"{stage}.0", 2), f"{stage}.1")
        features = [x]
        for stage in (2, 3):
            for block in range(6):
                x = self.bottleneck(x, f"blocks.{stage}.{block}", 1 if block else 2)
            features.append(x)
        return [*features[:2], self.finish(x)]

    def finish(self, x):
        return self.plain(x, "4.0")


class MobileNetV4ForBoxes(FrozenMobileNetV4):
    channels = (64, 96, 960 + 128)

    def __init__(self):
        """The 1x1 convolutions of the last stage are fine-tuned."""
        super().__init__()
        self.tuned = torch.nn.ParameterList()
        for name, kernel in self.weights.items():
            if name.startswith(("blocks.3", "blocks.4")) and kernel.shape[2:] == (1, 1):
                self.weights[name] = torch.nn.Parameter(kernel)
                self.tuned.append(self.weights[name])

    def finish(self, x):
        return torch.cat([super().finish(x), 0.04 * x], 1)


PRETRAINED = {"mobilenetv4": FrozenMobileNetV4, "resnet18": FrozenResNet18}
