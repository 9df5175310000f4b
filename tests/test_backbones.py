from pathlib import Path

import numpy as np
import pytest

from paddle_course import CourseError, classify, nn, paddle, speed
from paddle_course.backbones.mobilenet import FrozenMobileNetV4, MobileNetV4ForBoxes
from paddle_course.backbones.resnet import FrozenResNet18
from paddle_course.inference.batches import map_batches
from paddle_course.speed import frozen

PICTURE = (np.sin(np.arange(3 * 96 * 96).reshape(1, 3, 96, 96) ** 1.3 / 900) / 2 + 0.5).astype("f")
# What timm 1.1 gives for it with the same weights. For each stage: the mean, the standard
# deviation, and the largest value in row 1, column 2.
TIMM = {
    "mobilenetv4": [[1.0472, 1.4898, 7.4211], [-0.291, 10.6265, 48.1233], [0.0227, 0.1606, 0.6074]],
    "resnet18": [[1.5188, 2.3096, 8.9636], [1.0117, 1.5409, 5.703], [0.1237, 0.4781, 4.6543]],
}


@pytest.fixture(scope="module", params=list(TIMM))
def named(request):
    return request.param, classify.pretrained_backbone(request.param)


@pytest.fixture
def compiled_calls(monkeypatch):
    calls, run = [], frozen._Program.run
    monkeypatch.setattr(frozen._Program, "run", lambda *a: calls.append(None) or run(*a))
    return calls


def test_the_real_weights_give_timms_features(named):
    name, backbone = named
    backbone.train()  # which must not reach any batch norm
    stages = [stage.numpy() for stage in backbone(paddle.to_tensor(PICTURE))]
    sides = zip(backbone.channels, (12, 6, 3), strict=True)
    assert [stage.shape[1:] for stage in stages] == [(c, side, side) for c, side in sides]
    figures = [[stage.mean(), stage.std(), stage[0, :, 1, 2].max()] for stage in stages]
    np.testing.assert_allclose(figures, TIMM[name], atol=1e-3)
    assert all(parameter.stop_gradient for parameter in backbone.parameters())


@pytest.mark.skipif(not frozen.core.is_compiled_with_onednn(), reason="this Paddle has no oneDNN")
@pytest.mark.parametrize("make", [FrozenMobileNetV4, MobileNetV4ForBoxes, FrozenResNet18])
def test_compiled_is_plain_on_any_thread_and_for_any_shape(make, capfd, compiled_calls):
    backbone = make()
    backbone.load_imagenet(otherwise="")
    capfd.readouterr()
    rng = np.random.default_rng(0)
    shapes = [(2, 3, 64, 96), (1, 3, 75, 50), (3, 3, 32, 32)] * 4  # each shape comes again
    batches = [paddle.to_tensor(rng.random(shape, np.float32)) for shape in shapes]
    expected = [backbone(batch) for batch in batches]
    with speed.fast_kernels(100):
        got = [backbone(batch) for batch in batches]
    assert len(compiled_calls) == len(batches)
    assert capfd.readouterr().err == ""
    for ours, plain in zip(got, expected, strict=True):
        for a, b in zip(ours, plain, strict=True):
            np.testing.assert_allclose(a.numpy(), b.numpy(), atol=2e-4 * b.numpy().max())


def fine_tuned():
    backbone = MobileNetV4ForBoxes()
    backbone.unfreeze_last_stage()
    return backbone


def squares(model, pictures):
    loss = sum(stage.square().mean() for stage in model(pictures))
    loss.backward()
    return loss


@pytest.mark.parametrize(
    ("make", "unfreeze", "count"),
    [
        (fine_tuned, [], 13),
        (fine_tuned, [0], 14),
        (FrozenMobileNetV4, [-1], 1),
        (FrozenResNet18, [0], 1),
    ],
)
def test_fine_tuning_gets_the_plain_gradients(make, unfreeze, count):
    backbone = make()
    backbone.load_imagenet(otherwise="")
    for index in unfreeze:
        backbone.parameters()[index].stop_gradient = False
    pictures = paddle.to_tensor(np.random.default_rng(0).random((2, 3, 64, 96), np.float32))

    def gradients():
        found = [p.grad.numpy() for p in backbone.parameters() if p.grad is not None]
        backbone.clear_gradients(False)
        return found

    squares(backbone, pictures)
    plain = gradients()
    with speed.fast_kernels(100):
        squares(backbone, pictures)
    assert len(plain) == count
    for ours, expected in zip(gradients(), plain, strict=True):
        np.testing.assert_allclose(ours, expected, atol=2e-3 * np.abs(expected).max())


def test_a_layer_before_a_frozen_backbone_learns(named):
    model = nn.Sequential(nn.Conv2D(1, 3, 1), named[1])
    pictures = paddle.to_tensor(PICTURE[:, :1])
    squares(model, pictures)
    plain = model[0].weight.grad.numpy()
    model.clear_gradients(False)
    with speed.fast_kernels(100):
        squares(model, pictures)
    np.testing.assert_allclose(model[0].weight.grad.numpy(), plain, atol=2e-3 * np.abs(plain).max())


def test_inference_sees_the_weights_as_they_are_now():
    """oneDNN keeps copies of weights, in each thread."""
    backbone = fine_tuned()
    backbone.load_imagenet(otherwise="")
    pictures = np.random.default_rng(0).random((8, 3, 64, 64), np.float32)

    def last_stage(batch):
        return list(backbone(paddle.to_tensor(np.array(batch)))[2].numpy())

    def change_and_compare():
        backbone.widen.weight.detach().scale_(-1.5)
        found = np.array(map_batches(backbone, last_stage, pictures))
        plain = MobileNetV4ForBoxes()
        plain.set_state_dict(backbone.state_dict())
        expected = plain(paddle.to_tensor(pictures))[2].numpy()
        np.testing.assert_allclose(found, expected, atol=1e-3 * expected.max())

    for _ in range(3):
        change_and_compare()
        with speed.fast_kernels(100):  # as validation does, between two epochs
            change_and_compare()
            change_and_compare()


def test_without_onednn_the_plain_layers_run(named, monkeypatch, compiled_calls):
    monkeypatch.setattr(frozen.core, "is_compiled_with_onednn", lambda: False)
    with speed.fast_kernels(100):
        assert len(named[1](paddle.to_tensor(PICTURE))) == 3
    assert not compiled_calls


@pytest.mark.parametrize(
    "change",
    [
        lambda net: net.to_fine[0].weight.set_value(net.to_fine[0].weight.flip(3)),
        lambda net: net.to_fine[2].register_forward_post_hook(lambda _, inputs, y: y / 2),
        lambda net: net.to_fine.add_sublayer("1", nn.Tanh()),
        lambda net: net.to_fine.add_sublayer("1", nn.Sequential()),
        lambda net: setattr(net.to_middle[1], "has_shortcut", False),
        lambda net: setattr(net, "finish", lambda x: x),
        lambda net: net.mean.set_value(net.mean * 0),
    ],
)
def test_a_change_between_two_calls_reaches_a_compiled_backbone(change):
    backbone, images = classify.pretrained_backbone(), paddle.to_tensor(PICTURE)
    with speed.fast_kernels(100):
        backbone(images)
        change(backbone)
        stages = backbone(images)
    for stage, expected in zip(stages, backbone(images), strict=True):
        np.testing.assert_allclose(
            stage.numpy(), expected.numpy(), atol=1e-3 * expected.numpy().max()
        )


def test_without_a_private_name_the_plain_layers_run(monkeypatch):
    backbone, images = classify.pretrained_backbone(), paddle.to_tensor(PICTURE)
    monkeypatch.delattr(paddle._pir_ops, "fetch")
    with speed.fast_kernels(100):
        stages = backbone(images)
    np.testing.assert_allclose(stages[2].numpy(), backbone(images)[2].numpy(), atol=1e-3)


@pytest.mark.skipif(not Path("/proc/self/statm").exists(), reason="it reads Linux's /proc")
def test_memory_stays_flat_over_fifty_predictions():
    backbone, images = classify.pretrained_backbone(), PICTURE.repeat(8, axis=0)

    def measure_megabytes(call_count):
        for _ in range(call_count):
            map_batches(backbone, lambda batch: backbone(paddle.to_tensor(batch))[2], images)
        return int(Path("/proc/self/statm").read_text().split()[1]) / 256

    before = measure_megabytes(10)
    assert measure_megabytes(50) - before < 20


def test_an_unknown_backbone():
    with pytest.raises(CourseError, match="mobilenetv4 and resnet18, not vgg"):
        classify.pretrained_backbone("vgg")
