"""From the network's outputs back to boxes: equations from section 2.1 of the YOLOv3 paper."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from paddle_course import F, Tensor, paddle
from paddle_course.yolo.anchors import ANCHORS, STRIDES, anchors_by_grid


def by_slot(output: Tensor) -> Tensor:
    """[N, 3·(5+C), H, W] to [5+C,N,3,H,W]: tx, ty, tw, th, objectness, and then the classes."""
    n, channels, rows, columns = output.shape
    return output.reshape([n, 3, channels // 3, rows, columns]).transpose([2, 0, 1, 3, 4])


def decode_boxes(slots: Tensor, priors: np.ndarray, stride: int) -> Tensor:
    """The xyxy boxes [N,3,H,W,4] of one grid, whose three anchors are the `priors` [3,2]."""
    rows, columns = slots.shape[3:]
    cx = paddle.arange(columns, dtype="float32")  # a cell's column
    cy = paddle.arange(rows, dtype="float32").unsqueeze(1)  # and its row
    pw, ph = paddle.to_tensor(priors.T.reshape(2, 3, 1, 1).tolist(), "float32").unbind()

    x = (cx + F.sigmoid(slots[0])) * stride  # bx = cx + sigmoid(tx), in cells
    y = (cy + F.sigmoid(slots[1])) * stride  # by = cy + sigmoid(ty)
    w = pw * paddle.exp(slots[2].clip(max=20))  # bw = pw · exp(tw), kept from overflowing
    h = ph * paddle.exp(slots[3].clip(max=20))  # bh = ph · exp(th)
    return paddle.stack([x - w / 2, y - h / 2, x + w / 2, y + h / 2], axis=-1)


def decode_tensors(outputs: Sequence[Tensor], anchors: ArrayLike) -> tuple[Tensor, Tensor]:
    """The three outputs to xyxy boxes [N,P,4] and scores [N,P,C], for all P slots."""
    boxes, scores = [], []
    for grid, priors in enumerate(anchors_by_grid(anchors)):
        slots = by_slot(outputs[grid])
        boxes.append(decode_boxes(slots, priors, STRIDES[grid]).flatten(1, 3))
        both = F.sigmoid(slots[4]) * F.sigmoid(slots[5:])  # P(object) · P(class | object)
        scores.append(both.flatten(2).transpose([1, 2, 0]))
    return paddle.concat(boxes, axis=1), paddle.concat(scores, axis=1)


def decode(
    outputs: Sequence[ArrayLike], anchors: ArrayLike = ANCHORS
) -> tuple[np.ndarray, np.ndarray]:
    """The three outputs, tensors or arrays, to arrays of xyxy boxes [N,P,4] and scores [N,P,C]."""
    tensors = [paddle.to_tensor(np.asarray(output, np.float32)) for output in outputs]
    boxes, scores = decode_tensors(tensors, anchors)
    return boxes.numpy(), scores.numpy()
