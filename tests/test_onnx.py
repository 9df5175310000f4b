"""Networks that are translated to ONNX give Paddle's outputs in ONNX Runtime."""

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx_networks import NETWORKS, Composed

from paddle_course import CourseError, F, nn, paddle
from paddle_course.runs.export import export_model

VISION_MODELS = {  # one of each family, with an image size that it accepts
    "LeNet": 28,
    "alexnet": 224,
    "densenet121": 64,
    "googlenet": 224,
    "inception_v3": 96,
    "mobilenet_v1": 64,
    "mobilenet_v2": 64,
    "mobilenet_v3_small": 64,
    "resnet18": 64,
    "resnext50_32x4d": 64,
    "shufflenet_v2_swish": 64,
    "squeezenet1_1": 64,
    "vgg11": 32,
}


@pytest.fixture(autouse=True)
def set_seed():
    paddle.seed(0)


def randomize_constant_weights(network):
    """Initial zeros and ones would hide a bias or a scale that the translation drops."""
    rng = np.random.default_rng(0)
    for weight in network.parameters():
        values = weight.numpy()
        if values.min() == values.max() or (values == 0).all(axis=-1).any():
            weight.set_value(values + rng.uniform(0.1, 0.4, values.shape).astype(values.dtype))


def run_network(network, x):
    with paddle.no_grad():
        return [y.numpy() for y in paddle.utils.flatten(network(paddle.to_tensor(x)))]


def export_onnx(network, examples, output_count=1):
    about = {"outputs": {f"y{index}": "" for index in range(output_count)}}
    return str(export_model(network, examples, "model.onnx", about).file)


def assert_onnx_matches_paddle(network, shape):
    """Compare on a batch whose size and values the export has not seen."""
    rng = np.random.default_rng(0)
    examples, x = (rng.standard_normal((count, *shape), np.float32) for count in (2, 5))
    network.eval()
    expected_outputs = run_network(network, x)
    path = export_onnx(network, examples, len(expected_outputs))
    onnx.checker.check_model(path, full_check=True)
    actual_outputs = onnxruntime.InferenceSession(path).run(None, {"x": x})
    for actual, expected in zip(actual_outputs, expected_outputs, strict=True):
        assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
        np.testing.assert_allclose(actual, expected, rtol=1e-5, atol=2e-5 * np.abs(expected).max())


@pytest.mark.filterwarnings("ignore:.*sequence_lod.sequence_mask", "ignore::Warning:paddle")
@pytest.mark.parametrize("name", NETWORKS)
def test_translation_matches_paddle(name):
    if name == "scaled_dot_product_causal" and paddle.__version__.startswith("3.2."):
        pytest.skip("Paddle 3.2 has no CPU kernel for is_causal=True")
    shape, create_network = NETWORKS[name]
    network = create_network()
    randomize_constant_weights(network)
    assert_onnx_matches_paddle(network, shape)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "image_size"), VISION_MODELS.items())
def test_vision_model_matches_paddle(name, image_size):
    network = getattr(paddle.vision.models, name)(num_classes=10)
    assert_onnx_matches_paddle(network, (1 if name == "LeNet" else 3, image_size, image_size))


def test_constants_are_folded_and_the_batch_size_is_dynamic():
    def add_positions(x, table):
        return x + table(paddle.arange(3)).sin().transpose([1, 0])

    network = Composed(add_positions, nn.Embedding(100, 2))
    graph = onnx.load(export_onnx(network, np.ones((2, 2, 3), np.float32))).graph
    assert [node.op_type for node in graph.node] == ["Add", "Identity"]
    assert [tensor.dims for tensor in graph.initializer] == [[2, 3]]
    assert graph.input[0].type.tensor_type.shape.dim[0].dim_param == "N"


def test_error_names_all_missing_ops_that_the_output_depends_on():
    def use_special_functions(x):
        x.i0()
        return x.lgamma() + x.digamma() + x.lgamma()

    with pytest.raises(CourseError, match=r"no ONNX translation: digamma, lgamma\. Try Paddle's"):
        export_onnx(Composed(use_special_functions), np.ones((2, 3), np.float32))


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: F.dropout(x), "dropout with training=True"),
        (lambda x: x.cumsum(x.argmax()), "cumsum with `axis` computed at run time"),
    ],
)
def test_error_names_an_unsupported_setting(function, message):
    with pytest.raises(CourseError, match=message):
        export_onnx(Composed(function), np.ones((2, 3), np.float32))
