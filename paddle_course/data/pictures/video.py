"""Videos and animated pictures, read and written one frame at a time."""

import itertools
import os
import shutil
import tempfile
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import GifImagePlugin, Image, ImageSequence

from paddle_course.data.pictures.images import opened, read_picture, shrink
from paddle_course.errors import CourseError, file_errors
from paddle_course.files import writing

VIDEO_SUFFIXES = {".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".wmv"}
ANIMATION_SUFFIXES = {".gif", ".webp"}
Frame = tuple[np.ndarray, float]
"""An upright [H,W,3] picture, and the seconds for which it is shown."""


@dataclass(frozen=True)
class Video:
    path: Path
    size: tuple[int, int]
    """(width, height)."""
    length: int
    """The frames that the file says it has. For a video that may be an estimate."""

    @property
    def is_animation(self) -> bool:
        return self.path.suffix.lower() in ANIMATION_SUFFIXES

    def frames(self, longest_side: int) -> Iterator[Frame]:
        if self.is_animation:
            with opened(self.path) as image:
                for frame in ImageSequence.Iterator(image):
                    picture = read_picture(frame.convert("RGBA"), longest_side)
                    yield picture, (frame.info.get("duration") or 100) / 1000
            return
        capture, count = _capture(self.path), 0
        rate = capture.get(cv2.CAP_PROP_FPS)
        seconds = 1 / rate if 0 < rate < 1000 else 1 / 25
        while (frame := capture.read()[1]) is not None:
            count += 1
            yield cv2.cvtColor(shrink(frame, longest_side), cv2.COLOR_BGR2RGB), seconds
        if count < 0.9 * self.length:
            message = f"{self.path} seems cut off: {count:,} of {self.length:,} frames were read."
            warnings.warn(message, stacklevel=2)


def as_video(path: Path) -> Video | None:
    """None for a still picture."""
    if path.suffix.lower() in ANIMATION_SUFFIXES:
        with opened(path) as image:
            count = getattr(image, "n_frames", 1)
            for frame in range(count):  # a damaged one is reported before any work is done
                image.seek(frame)
                image.load()
            return Video(path, image.size, count) if count > 1 else None
    if path.suffix.lower() not in VIDEO_SUFFIXES:
        return None
    capture = _capture(path)
    if (first := capture.read()[1]) is None:
        raise CourseError(
            f"{path}: this video is damaged, or its codec cannot be read. "
            "Copy it again, or save it as H.264 in an .mp4 file."
        )
    return Video(path, first.shape[1::-1], max(int(capture.get(cv2.CAP_PROP_FRAME_COUNT)), 0))


def write_gif(frames: Iterable[Frame], path: Path) -> None:
    """Pillow's `save` would keep all the frames in memory, so they are appended one by one."""
    with writing(path) as file:
        for number, (picture, seconds) in enumerate(frames):
            image = Image.fromarray(picture).quantize(method=Image.Quantize.FASTOCTREE)
            if number == 0:
                file.writelines(GifImagePlugin.getheader(image, info={"loop": 0})[0])
            duration = round(1000 * seconds)
            file.writelines(
                GifImagePlugin.getdata(image, duration=duration, include_color_table=True)
            )
        file.write(b";")  # the end of a GIF


def write_mp4(frames: Iterable[Frame], path: Path) -> None:
    """MPEG-4 without sound, at the rate of the first frame."""
    frames = iter(frames)
    first, seconds = next(frames)
    with writing(path) as file, tempfile.TemporaryDirectory(dir=path.parent) as folder:
        draft, codec = Path(folder, "draft.mp4"), cv2.VideoWriter.fourcc(*"mp4v")
        writer = cv2.VideoWriter(str(draft), codec, 1 / seconds, first.shape[1::-1])
        if not writer.isOpened():
            raise CourseError(f"{path}: OpenCV cannot write it. --out FILE.csv lists the boxes.")
        try:
            for picture in itertools.chain([first], (picture for picture, _ in frames)):
                writer.write(cv2.cvtColor(picture, cv2.COLOR_RGB2BGR))
        finally:
            writer.release()
        with draft.open("rb") as finished:
            shutil.copyfileobj(finished, file)


def _capture(path: Path) -> cv2.VideoCapture:
    with file_errors(path):
        path.open("rb").close()  # for the system's own reason, if it cannot be read
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")  # quiet: we say what is wrong
    capture = cv2.VideoCapture(str(path.absolute()), cv2.CAP_FFMPEG)
    capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)  # a phone stores its videos sideways
    return capture
