"""A trained network at work: from pictures of any size to the objects in them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from paddle_course import nn, paddle
from paddle_course.data.boxes.scenes import Scene
from paddle_course.data.pictures.images import as_input
from paddle_course.inference.batches import map_batches
from paddle_course.speed.parallel import parallel_map
from paddle_course.yolo.augment import letterbox
from paddle_course.yolo.boxes import MIN_SCORE, Found, detect
from paddle_course.yolo.decoding import decode
from paddle_course.yolo.metrics import Report, report


@dataclass(frozen=True)
class Detector:
    model: nn.Layer
    classes: list[str]
    anchors: list[list[float]]
    shape: tuple[int, int]
    """The (height, width) that it was trained on."""

    @classmethod
    def of(cls, model: nn.Layer, details: Mapping[str, Any]) -> "Detector":
        return cls(model, details["classes"], details["anchors"], tuple(details["shape"]))

    def find(self, pictures: Sequence[np.ndarray], score_threshold: float) -> list[Found]:
        """The objects in any number of [H,W,3] pictures, each in its own pixels."""

        def find_in_batch(batch: Sequence[np.ndarray]) -> list[Found]:
            shape = self._input_shape(batch[0])
            canvases, scales, shifts = zip(
                *parallel_map(partial(letterbox, shape=shape), batch), strict=True
            )
            outputs = self.model(paddle.to_tensor(as_input(np.array(canvases))))
            all_boxes, all_scores = decode(outputs, self.anchors)  # [N,P,4] and [N,P,C]

            def detect_in_image(n: int) -> Found:
                is_likely = (all_scores[n] >= min(score_threshold, MIN_SCORE)).any(axis=1)
                boxes = (all_boxes[n, is_likely] - shifts[n]) / scales[n]  # undo the letterbox
                boxes = np.clip(boxes, 0, np.tile(batch[n].shape[1::-1], 2))
                has_area = (boxes[:, 2:] > boxes[:, :2]).all(axis=1)
                scores = all_scores[n, is_likely][has_area]
                return detect(boxes[has_area], scores, score_threshold)

            return parallel_map(detect_in_image, range(len(batch)))

        return map_batches(self.model, find_in_batch, pictures, key=self._input_shape)

    def test(self, scenes: Sequence[Scene]) -> Report:
        found = self.find([scene.picture for scene in scenes], MIN_SCORE)
        return report(scenes, found, self.classes)

    def _input_shape(self, picture: np.ndarray) -> tuple[int, int]:
        """That of training, but taller or wider if the picture would have to shrink to fit."""
        sides = np.array(picture.shape[:2])
        needed = 32 * np.ceil(max(self.shape) * sides / sides.max() / 32).astype(int)
        height, width = np.maximum(needed, self.shape).tolist()
        return height, width
