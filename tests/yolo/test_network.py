import os
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from random_boxes import random_boxes

from paddle_course import CourseError, nn, paddle, yolo

FLAT = np.ravel(yolo.ANCHORS).tolist()
GRIDS = [(32, [6, 7, 8]), (16, [3, 4, 5]), (8, [0, 1, 2])]


def random_outputs(seed, side=256):
    paddle.seed(seed)
    outputs = [0.5 * paddle.randn([3, 27, side // stride, side // stride]) for stride, _ in GRIDS]
    for output in outputs:
        output.stop_gradient = False
    return outputs


@pytest.mark.parametrize("seed", range(4))
def test_the_loss_is_paddles_in_value_and_gradient(seed):
    random, outputs = np.random.default_rng(seed), random_outputs(seed)
    boxes = [random_boxes(random, count, (256, 256)) for count in (9, 0, 4)]
    labels = [random.integers(4, size=len(own)) for own in boxes]
    targets = yolo.encode_targets(boxes, labels, (256, 256), 4)
    assert not any(grid.collisions for grid in targets)
    ours = yolo.yolo_loss(outputs, targets, boxes, ignore_above=0.5)
    assert ours < yolo.yolo_loss(outputs, targets, boxes, ignore_above=1)  # some are ignored

    padded = [np.pad(yolo.xyxy_to_xywh(own) / 256, [(0, 9 - len(own)), (0, 0)]) for own in boxes]
    true = paddle.to_tensor(np.array(padded), "float32")
    classes = paddle.to_tensor(
        np.array([np.pad(own, (0, 9 - len(own))) for own in labels]), "int32"
    )
    paddles = sum(
        paddle.vision.ops.yolo_loss(
            x, true, classes, FLAT, mask, 4, 0.5, stride, None, False
        ).mean()
        for x, (stride, mask) in zip(outputs, GRIDS, strict=True)
    )
    assert ours.item() == pytest.approx(paddles.item(), rel=1e-5)
    for a, b in zip(paddle.grad(ours, outputs), paddle.grad(paddles, outputs), strict=True):
        np.testing.assert_allclose(a.numpy(), b.numpy(), atol=1e-5)


def test_decoding_is_paddles():
    outputs, size = random_outputs(0), paddle.full([3, 2], 256, "int32")
    parts = [
        paddle.vision.ops.yolo_box(x, size, FLAT[2 * mask[0] :][:6], 4, 0, stride, clip_bbox=False)
        for x, (stride, mask) in zip(outputs, GRIDS, strict=True)
    ]
    for ours, paddles in zip(yolo.decode(outputs), zip(*parts, strict=True), strict=True):
        np.testing.assert_allclose(ours, paddle.concat(paddles, axis=1).numpy(), atol=1e-3)


@pytest.mark.parametrize("backbone", ["small", "mobilenetv4", "resnet18", "darknet53"])
def test_each_backbone_has_three_heads(backbone):
    model = yolo.YOLOv3(80, backbone)
    model.eval()
    shapes = [output.shape for output in model(paddle.zeros([2, 3, 64, 96]))]
    assert shapes == [[2, 255, 2, 3], [2, 255, 4, 6], [2, 255, 8, 12]]
    if backbone == "darknet53":
        assert sum(isinstance(layer, nn.Conv2D) for layer in model.sublayers()) == 75
        assert sum(int(tensor.size) for tensor in model.state_dict().values()) == 62_001_757


@pytest.mark.parametrize("backbone", ["small", "mobilenetv4"])
def test_jit_save_keeps_the_outputs(backbone):
    model, pictures = yolo.YOLOv3(2, backbone), paddle.rand([2, 3, 64, 96])
    model.eval()
    expected = model(pictures)
    paddle.jit.save(model, "saved", [paddle.static.InputSpec([None, 3, 64, 96])])
    for saved, plain in zip(paddle.jit.load("saved")(pictures), expected, strict=True):
        np.testing.assert_allclose(saved.numpy(), plain.numpy(), atol=1e-4)


def test_a_cut_off_weights_file():
    Path("yolov3.weights").write_bytes(struct.pack("<3iq", 0, 2, 0, 0) + bytes(4000))
    with pytest.raises(CourseError, match="cut off"):
        yolo.import_darknet("yolov3.weights")


OPENCV = """
import sys, cv2, numpy as np
net = cv2.dnn.readNetFromDarknet(sys.argv[1], "yolov3.weights")
net.setInput(np.load("picture.npy"))
np.savez("outputs.npz", *net.forward(["conv_81", "conv_93", "conv_105"]))
"""


def write_random_weights(cfg):
    """From Darknet's own description of the network, with nothing of ours."""
    random, channels = np.random.default_rng(0), [3]
    with Path("yolov3.weights").open("wb") as file:
        file.write(struct.pack("<3iq", 0, 2, 0, 0))
        for section in cfg.read_text().replace(" ", "").split("[")[2:]:
            kind, *lines = section.split()
            options = dict(line.split("=") for line in lines if "=" in line)
            if kind == "convolutional]":
                count, inputs = int(options["filters"]), channels[-1] * int(options["size"]) ** 2
                file.write(random.normal(0, 0.1, count).astype("<f4"))
                if "batch_normalize" in options:
                    for low, high in ((0.6, 1.2), (-0.1, 0.1), (0.8, 1.5)):
                        file.write(random.uniform(low, high, count).astype("<f4"))
                file.write(
                    random.standard_normal(count * inputs, "f") * np.float32(1.2 * inputs**-0.5)
                )
            elif kind == "route]":
                layers = map(int, options["layers"].split(","))
                count = sum(channels[layer if layer < 0 else layer + 1] for layer in layers)
            channels.append(count)


@pytest.mark.slow
def test_imported_weights_give_opencvs_outputs(cli):
    if "PADDLE_COURSE_DARKNET" not in os.environ:
        pytest.skip("PADDLE_COURSE_DARKNET names no folder with OpenCV 4 and yolov3.cfg")
    folder = Path(os.environ["PADDLE_COURSE_DARKNET"])
    cfg = next(folder.rglob("yolov3.cfg"))
    write_random_weights(cfg)
    assert Path("yolov3.weights").stat().st_size == 248_007_048
    picture = np.random.default_rng(1).random((1, 3, 416, 416), np.float32)
    np.save("picture.npy", picture)
    environment = os.environ | {"PYTHONPATH": str(folder)}
    subprocess.run([sys.executable, "-c", OPENCV, cfg], env=environment, check=True)

    assert cli("yolo", "import", "yolov3.weights", "--json").json["classes"][16] == "dog"
    with paddle.no_grad():
        outputs = yolo.load().model(paddle.to_tensor(picture))
    for ours, opencvs in zip(outputs, np.load("outputs.npz").values(), strict=True):
        assert np.abs(ours.numpy() - opencvs).max() < 2e-3 * opencvs.std()
