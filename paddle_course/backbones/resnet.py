"""ResNet-18: He et al., 2015, https://arxiv.org/abs/1512.03385."""

from paddle_course import Tensor, nn, paddle
from paddle_course.backbones.imagenet import ImageNetBackbone, download_weights
from paddle_course.runs.weights import set_weights
from paddle_course.speed.frozen import compile_when_frozen

REPOSITORY = "timm/resnet18.a1_in1k"


class FrozenResNet18(ImageNetBackbone):
    channels = (128, 256, 512)
    layer_types = (
        paddle.vision.models.ResNet,
        paddle.vision.models.resnet.BasicBlock,
        nn.Sequential,
        nn.Conv2D,
        nn.BatchNorm2D,
        nn.ReLU,
        nn.MaxPool2D,
        nn.AdaptiveAvgPool2D,
    )

    def __init__(self) -> None:
        super().__init__()
        self.net = paddle.vision.models.resnet18(num_classes=0)
        self.freeze()

    @compile_when_frozen()
    def forward(self, pictures: Tensor) -> list[Tensor]:
        net = self.net
        net.eval()  # its batch norms keep ImageNet's statistics, also while the rest trains
        x = net.maxpool(net.relu(net.bn1(net.conv1(self.normalize(pictures)))))  # [N,64,H/4,W/4]
        fine = net.layer2(net.layer1(x))  # [N,128,H/8,W/8]
        middle = net.layer3(fine)  # [N,256,H/16,W/16]
        coarse = net.layer4(middle)  # [N,512,H/32,W/32]
        return [fine, middle, coarse]

    def load_imagenet(self, otherwise: str) -> None:
        weights = {
            name.replace("running_mean", "_mean").replace("running_var", "_variance"): array
            for name, array in download_weights(REPOSITORY, otherwise).items()
            if not name.startswith("fc.") and not name.endswith("num_batches_tracked")
        }
        set_weights(self.net, weights, REPOSITORY)
