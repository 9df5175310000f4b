"""The PaddlePaddle beginner course. Each lesson is a module with train, evaluate and infer."""

from typing import TYPE_CHECKING

import lazy_loader

from paddle_course.errors import CourseError as CourseError

LESSONS = ("linear", "housing", "classify", "mnist", "yolo", "word2vec")

# `from paddle_course import paddle` gives Paddle itself, imported quietly and set up for speed.
# `nn`, `F` and `Tensor` are paddle.nn, paddle.nn.functional and paddle.Tensor.
if TYPE_CHECKING:
    from paddle_course.app.comparing import compare as compare
    from paddle_course.backend.setup import F as F
    from paddle_course.backend.setup import Tensor as Tensor
    from paddle_course.backend.setup import nn as nn
    from paddle_course.backend.setup import paddle as paddle
    from paddle_course.training import fit as fit
else:
    __getattr__, _, _ = lazy_loader.attach(
        __name__,
        LESSONS,
        {
            "app.comparing": ["compare"],
            "backend.setup": ["F", "Tensor", "nn", "paddle"],
            "training": ["fit"],
        },
    )
