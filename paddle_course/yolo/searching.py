"""A detector applied to whatever `infer` is given: pictures, folders and videos."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from paddle_course.data.pictures.images import read_picture, upright_size
from paddle_course.data.pictures.inputs import answer_in_batches
from paddle_course.data.pictures.video import as_video
from paddle_course.files import user_path
from paddle_course.report.progress import progress_bar
from paddle_course.report.results import Result, Results
from paddle_course.yolo.boxes import Found
from paddle_course.yolo.detections import (
    PICTURE_SIDE,
    AllDetections,
    Box,
    Detections,
    FrameBox,
    VideoDetections,
)
from paddle_course.yolo.detector import Detector

FRAMES_AT_ONCE = 64
Pending = tuple[Detections, np.ndarray | None]
"""An answer that has no boxes yet, and its picture at the detector's size. A video has none."""


def search(inputs: Any, detector: Detector, score_threshold: float) -> Result:
    """`Detections` for one picture or video, and a list of them for several."""
    classes, side = detector.classes, max(detector.shape)

    def read(name: str, source: Any) -> Pending:
        kept: Path | np.ndarray
        if isinstance(source, str | Path):
            if video := as_video(user_path(source)):
                video = replace(video, path=video.path.absolute())
                return VideoDetections(name, [], classes, video.size, video, 0), None
            kept = user_path(source).absolute()
        else:
            kept = read_picture(source, PICTURE_SIDE)
        picture = read_picture(source, side)
        return Detections(name, [], classes, upright_size(source), kept), picture

    def fill_in(pending: list[Pending]) -> Iterator[Detections]:
        pictures = [picture for _, picture in pending if picture is not None]
        found = iter(detector.find(pictures, score_threshold))
        for answer, picture in pending:
            if isinstance(answer, VideoDetections):
                yield _search_video(answer, detector, score_threshold)
            elif picture is not None:
                yield replace(answer, boxes=_boxes(next(found), picture, answer))

    answers = answer_in_batches(inputs, read, fill_in, lambda name, source, answer: answer)
    return AllDetections(answers) if isinstance(answers, Results) else answers


def _search_video(answer: VideoDetections, detector: Detector, threshold: float) -> Detections:
    frames, boxes, count = answer.source.frames(max(detector.shape)), list[FrameBox](), 0
    with progress_bar("detecting", answer.source.length) as bar:
        while pictures := [picture for picture, _ in itertools.islice(frames, FRAMES_AT_ONCE)]:
            for picture, found in zip(pictures, detector.find(pictures, threshold), strict=True):
                boxes += [FrameBox(**vars(b), frame=count) for b in _boxes(found, picture, answer)]
                count += 1
            bar.update(len(pictures))
    return replace(answer, boxes=boxes, frames=count)


def _boxes(found: Found, picture: np.ndarray, answer: Detections) -> list[Box]:
    """From the pixels of the `picture` that was searched, to those of the user's own."""
    corners = found.boxes * np.tile(np.divide(answer.size, picture.shape[1::-1]), 2)
    rows = zip(found.labels, found.scores.tolist(), corners.round(1).tolist(), strict=True)
    return [Box(answer.classes[label], score, xyxy) for label, score, xyxy in rows]
