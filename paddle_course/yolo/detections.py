"""`infer`'s answers: the boxes in a picture or a video, and how they are drawn."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np

from paddle_course.data.pictures.images import read_picture
from paddle_course.data.pictures.video import Frame, Video, write_gif, write_mp4
from paddle_course.files import PathLike, user_path, writing
from paddle_course.report.progress import progress_bar
from paddle_course.report.results import Result, Results
from paddle_course.speed.parallel import parallel_map
from paddle_course.yolo.painting import paint_boxes, shown_side

if TYPE_CHECKING:
    from paddle_course.report.figures import Figure

PICTURE_SIDE, VIDEO_SIDE = 960, 1280  # the most pixels that are drawn


@dataclass(frozen=True)
class Box:
    label: str
    score: float
    xyxy: list[float]
    """In the upright picture's own pixels."""


@dataclass(frozen=True)
class FrameBox(Box):
    frame: int
    """Counted from 0."""


@dataclass(frozen=True, repr=False)
class Detections(Result):
    file: str
    boxes: Sequence[Box]
    """Best first. It is empty if nothing was found."""
    classes: list[str]
    size: tuple[int, int]
    """The upright picture's (width, height)."""
    source: Path | np.ndarray
    """A file is read again when it is drawn, since thousands would not fit in memory."""

    def __str__(self) -> str:
        lines = [
            f"  {box.label} ({box.score:.0%}) at {' '.join(f'{x:.0f}' for x in box.xyxy)}"
            for box in self.boxes
        ]
        return "\n".join([f"{self.file}: {len(self.boxes) or 'nothing'} found", *lines])

    def to_json(self) -> dict[str, Any]:
        return {"file": self.file, "boxes": [asdict(box) for box in self.boxes]}

    def figures(self) -> dict[str, "Figure"]:
        from paddle_course.report.figures import Picture

        return {f"{Path(self.file).stem}-found": Picture(self.painted())}

    def save_figures(self, folder: PathLike) -> None:
        AllDetections([self]).save_figures(folder)

    def painted(self) -> np.ndarray:
        """[H,W,3]: the picture with its boxes."""
        return self._paint(read_picture(self.source, PICTURE_SIDE), self.boxes)

    def write(self, folder: Path, name: str) -> None:
        """As JPEG, which is ten times as quick as PNG. A PNG or an array may be a sharp drawing."""
        suffix = ".png" if Path(self.file).suffix.lower() in ("", ".png") else ".jpg"
        pixels = cv2.cvtColor(self.painted(), cv2.COLOR_RGB2BGR)
        with writing(folder / f"{name}{suffix}") as file:
            file.write(cv2.imencode(suffix, pixels)[1].tobytes())

    def _paint(self, picture: np.ndarray, boxes: Sequence[Box]) -> np.ndarray:
        corners = np.array([box.xyxy for box in boxes]) * max(picture.shape[:2]) / max(self.size)
        captions = [f"{box.label} {box.score:.0%}" for box in boxes]
        labels = [self.classes.index(box.label) for box in boxes]
        return paint_boxes(picture, corners, captions, labels, shown_side(picture))


@dataclass(frozen=True, repr=False)
class VideoDetections(Detections):
    boxes: Sequence[FrameBox]
    """Frame by frame."""
    source: Video  # type: ignore[assignment]
    frames: int

    def __str__(self) -> str:
        seen = Counter(label for label, _ in {(box.label, box.frame) for box in self.boxes})
        lines = [f"  {name} in {seen[name]:,} frames" for name in self.classes if name in seen]
        title = f"{self.file}: {len(self.boxes) or 'nothing'} found in {self.frames:,} frames"
        return "\n".join([title, *lines])

    def painted(self) -> np.ndarray:
        """The first frame in which something was found."""
        first = self.boxes[0].frame if self.boxes else 0
        return next(picture for k, (picture, _) in enumerate(self._frames()) if k == first)

    def write(self, folder: Path, name: str) -> None:
        with progress_bar("drawing", self.frames, iterable=self._frames()) as frames:
            if self.source.is_animation:
                write_gif(frames, folder / f"{name}.gif")
            else:
                write_mp4(frames, folder / f"{name}.mp4")

    def _frames(self) -> Iterator[Frame]:
        by_frame = defaultdict(list)
        for box in self.boxes:
            by_frame[box.frame].append(box)
        for number, (picture, seconds) in enumerate(self.source.frames(VIDEO_SIDE)):
            yield self._paint(picture, by_frame.get(number, [])), seconds


class AllDetections(Results):
    def save_figures(self, folder: PathLike) -> None:
        """Write folder/NAME-found for each input, on all cores. No two get the same file."""
        named: dict[str, tuple[str, Detections]] = {}
        for number, answer in enumerate(self, 1):
            if isinstance(answer, Detections):
                name = f"{Path(answer.file).stem}-found"
                name = f"{name}-{number}" if name.casefold() in named else name
                named[name.casefold()] = name, answer
        parallel_map(lambda pair: pair[1].write(user_path(folder), pair[0]), named.values())
