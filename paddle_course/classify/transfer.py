"""Transfer learning: a new last layer on a frozen network that has learnt from ImageNet."""

import numpy as np

from paddle_course import F, Tensor, nn, paddle
from paddle_course.backbones.imagenet import ImageNetBackbone
from paddle_course.backbones.mobilenet import FrozenMobileNetV4
from paddle_course.backbones.resnet import FrozenResNet18
from paddle_course.classify.data import Data, LoadInputs
from paddle_course.classify.model import Shape, SoftmaxRegression
from paddle_course.data.pictures.images import as_input
from paddle_course.errors import CourseError
from paddle_course.inference.batches import predict
from paddle_course.report.progress import progress_bar
from paddle_course.runs import Job

PRETRAINED = {"mobilenetv4": FrozenMobileNetV4, "resnet18": FrozenResNet18}
MAX_VIEWS = 4
VIEW_BUDGET = 480  # A small data set gets augmented views, up to this many pictures in all.


class ImageNetFeatures(nn.Layer):
    """[N,count]: how strongly each channel of a backbone's three stages responds, standardised.

    The earlier stages know textures, which helps where ImageNet's objects do not.
    """

    def __init__(self, backbone: ImageNetBackbone) -> None:
        super().__init__()
        self.backbone = backbone
        # MobileNetV4's middle stage ends without a ReLU, so its negative side responds too.
        self.is_signed = isinstance(backbone, FrozenMobileNetV4)
        self.count = sum(backbone.channels) + (backbone.channels[1] if self.is_signed else 0)
        self.register_buffer("mean", paddle.zeros([self.count]))
        self.register_buffer("spread", paddle.ones([self.count]))

    def forward(self, x: Tensor) -> Tensor:
        if x.shape[1] == 1:
            x = x.tile([1, 3, 1, 1])  # grey to red, green and blue
        fine, middle, coarse = self.backbone(x)
        middles = [F.relu(middle), F.relu(-middle)] if self.is_signed else [middle]
        means = [F.adaptive_avg_pool2d(stage, 1).flatten(1) for stage in [fine, *middles, coarse]]
        responses = paddle.concat(means, axis=1).sqrt()  # the root tames the strongest
        return (responses - self.mean) / self.spread


class Transfer(nn.Layer):
    """Transfer learning: softmax regression on what a network that knows ImageNet sees."""

    def __init__(self, backbone: ImageNetBackbone, classes: int) -> None:
        super().__init__()
        self.features = ImageNetFeatures(backbone)
        self.head = SoftmaxRegression((self.features.count, 1, 1), classes)

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self.features(x))


class MobileNetV4(Transfer):
    def __init__(self, shape: Shape = (3, 224, 224), classes: int = 10) -> None:
        super().__init__(FrozenMobileNetV4(), classes)


class ResNet18(Transfer):
    def __init__(self, shape: Shape = (3, 160, 160), classes: int = 10) -> None:
        super().__init__(FrozenResNet18(), classes)


def pretrained_backbone(name: str = "mobilenetv4") -> ImageNetBackbone:
    """Frozen "mobilenetv4" or "resnet18" with its ImageNet weights, which are downloaded once.

    It takes pictures [N,3,H,W] in 0-1, and gives a list of three feature maps, at 1/8, 1/16 and
    1/32 of their size. `channels` says how deep they are.
    """
    if name not in PRETRAINED:
        raise CourseError(f"The pretrained backbones are {' and '.join(PRETRAINED)}, not {name}.")
    backbone = PRETRAINED[name]()
    backbone.load_imagenet(otherwise="a network of your own")
    return backbone


def cached_features(
    model: Transfer, data: Data, load_augmented: LoadInputs, job: Job
) -> tuple[LoadInputs, np.ndarray]:
    """A loader of the training pictures' features, and the validation pictures' features.

    A frozen network sees a picture the same way in every epoch, so its features are made once, for
    a few views. The first view is the picture itself, and the others are augmented.
    """
    config, count = job.config, len(data.training)
    views = int(np.clip(VIEW_BUDGET // count, 1 + config.flip, MAX_VIEWS))
    if config.recipe == "course":
        views = MAX_VIEWS

    def picture(index: int) -> np.ndarray:
        if index < count:
            return as_input(data.training.images[[index]])
        if index < views * count:
            rng = np.random.default_rng([config.seed, index])
            return load_augmented(np.array([index % count]), rng)
        return as_input(data.valid.images[[index - views * count]])

    def load(indices: np.ndarray) -> np.ndarray:
        bar.update(len(indices))
        return np.concatenate([picture(index) for index in indices])

    if not job.earlier:
        model.features.backbone.load_imagenet(otherwise="--net cnn")
    total, at_once = views * count + len(data.valid), 1 + 800_000 // data.preparation.side**2
    with progress_bar("features", total) as bar:
        features = predict(model.features, load, total, at_once)
    training, valid = np.split(features, [views * count])
    if not job.earlier:  # an earlier run's last layer expects that run's standardisation
        mean, spread = training.mean(axis=0), training.std(axis=0)
        spread += 0.5 * spread.mean() + 1e-6  # a feature that hardly varies must not be blown up
        model.features.mean.set_value(mean)
        model.features.spread.set_value(spread)
        features -= mean
        features /= spread

    def load_training(rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        chosen = training[rows + count * rng.integers(views, size=len(rows))]
        # With more features than pictures, noise keeps the head from trusting any one of them.
        return chosen + (rng.random(chosen.shape, np.float32) - 0.5)

    return load_training, valid
