"""Pictures as people save them, to upright 8-bit RGB arrays."""

import importlib.util
import math
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import ArrayLike
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from paddle_course.errors import CourseError, file_errors
from paddle_course.files import user_path, visible_files
from paddle_course.speed.jpeg_size import plain_jpeg_size

PictureSource = str | Path | Image.Image | ArrayLike
SUFFIXES = {
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".bmp", ".gif", ".tif", ".tiff", ".webp"),
    *(".pbm", ".pgm", ".ppm", ".avif", ".heic", ".heif"),
}
TURNED = (5, 6, 7, 8)  # the EXIF orientations that swap width and height
PNG_TAGS = (b"eXIf", b"Raw profile type exif", b"XML:com.adobe.xmp")
HEIC_BRANDS = (b"ftyphei", b"ftyphev", b"ftypmif", b"ftypmsf")


def picture_files(folder: Path) -> list[Path]:
    """The pictures in a folder and below it, in natural order."""
    return [path for path in visible_files(folder) if path.suffix.lower() in SUFFIXES]


def read_picture(source: PictureSource, longest_side: int | None = None) -> np.ndarray:
    """A path, a PIL image, an array or a tensor to [H,W,3] uint8, shrunk to `longest_side`."""
    if isinstance(source, str | Path):
        return _read_file(user_path(source), longest_side)
    image = source if isinstance(source, Image.Image) else _from_array(np.asarray(source))
    with file_errors("The picture"):  # one from Image.open is only read now
        return _to_rgb(ImageOps.exif_transpose(image), longest_side)


@contextmanager
def pillow_silenced() -> Iterator[None]:
    """Hides Pillow's warnings about odd EXIF and large photos. Use it outside of any threads."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="PIL")
        yield


def shrink(picture: np.ndarray, longest_side: int | None) -> np.ndarray:
    """Average pixels together, so that a hairline grows faint but never breaks up."""
    height, width = picture.shape[:2]
    if not longest_side or max(height, width) <= longest_side:
        return picture
    size = [max(1, round(side * longest_side / max(height, width))) for side in (width, height)]
    return cv2.resize(picture, size, interpolation=cv2.INTER_AREA)


def as_input(pictures: np.ndarray) -> np.ndarray:
    """[N,H,W,C] uint8 to [N,C,H,W] float32 in 0-1."""
    return np.multiply(pictures.transpose(0, 3, 1, 2), np.float32(1 / 255), order="C")


@cache
def _formats() -> list[str]:
    """The formats that Pillow may try. The others include EPS, which would start Ghostscript."""
    if importlib.util.find_spec("pillow_heif"):
        importlib.import_module("pillow_heif").register_heif_opener()
    for plugin in ("Jpeg", "Png", "Bmp", "Gif", "Tiff", "WebP", "Ppm", "Avif"):
        importlib.import_module(f"PIL.{plugin}ImagePlugin")  # loading all forty is slow
    wanted = ("JPEG", "PNG", "BMP", "GIF", "TIFF", "WEBP", "PPM", "AVIF", "HEIF")
    return [name for name in wanted if name in Image.OPEN]


def stored_size(path: Path) -> tuple[tuple[int, int], int]:
    """(width, height) as the pixels are stored, and the EXIF orientation, without decoding."""
    with file_errors(path), path.open("rb", buffering=0) as file:
        if size := plain_jpeg_size(file.read(2048)):
            return size, 1
    with opened(path) as image:
        if image.format == "TIFF":  # Pillow gives its size upright already
            return image.size, 1
        # Pillow decodes a PNG to look for tags after its pixels. Skip that if there are none.
        if image.format == "PNG" and not any(map(path.read_bytes().__contains__, PNG_TAGS)):
            return image.size, 1
        return image.size, image.getexif().get(ExifTags.Base.Orientation, 1)


def upright_size(source: PictureSource) -> tuple[int, int]:
    """(width, height) of whatever `read_picture` takes. A file is not decoded."""
    if not isinstance(source, str | Path):
        return read_picture(source).shape[1::-1]
    (width, height), orientation = stored_size(user_path(source))
    return (height, width) if orientation in TURNED else (width, height)


def _read_file(path: Path, longest_side: int | None) -> np.ndarray:
    with opened(path) as image:
        if longest_side:  # JPEG can decode straight to 1/2, 1/4 or 1/8 size
            scale = longest_side / max(image.size)
            image.draft(None, (math.ceil(image.width * scale), math.ceil(image.height * scale)))
        image.load()
        ImageOps.exif_transpose(image, in_place=True)
    return _to_rgb(image, longest_side)


@contextmanager
def opened(path: Path) -> Iterator[Image.Image]:
    with file_errors(path), path.open("rb") as file:
        start = file.peek(16)[:16]
        try:
            yield Image.open(file, formats=_formats())
        except Image.DecompressionBombError as error:
            raise CourseError(f"{path}: it has over 178 megapixels. Save it smaller.") from error
        except (OSError, SyntaxError, ValueError, EOFError, struct.error) as error:
            unknown = isinstance(error, UnidentifiedImageError)
            raise CourseError(f"{path}: {_why_unreadable(start, unknown)}") from error


def _why_unreadable(start: bytes, unknown: bool) -> str:
    if not start:
        return "the file is empty. Copy it again."
    if start[4:].startswith(HEIC_BRANDS) and "HEIF" not in _formats():
        return "this is a HEIC photo. Run `pip install pillow-heif`, or save it as JPEG."
    if unknown and not start.startswith((b"\xff\xd8", b"\x89PNG", b"II*\0", b"MM\0*", b"RIFF")):
        return "this is not a picture. JPEG, PNG, BMP, GIF, TIFF and WebP can be read."
    return "the picture is cut off or damaged. Copy it again."


def _from_array(array: np.ndarray) -> Image.Image:
    """[H,W], [H,W,C] or [C,H,W], in 0-1 or 0-255; or MNIST's flat 784."""
    shape = array.shape
    array = array.reshape(28, 28) if array.size == 784 and 784 in shape else array.squeeze()
    if array.ndim == 3 and array.shape[0] in (3, 4) and array.shape[2] > 4:
        array = array.transpose(1, 2, 0)
    is_picture = array.ndim == 2 or (array.ndim == 3 and array.shape[2] <= 4)
    if not is_picture or not array.size or array.dtype.kind not in "buif":
        raise CourseError(
            f"An array of shape {list(shape)} and type {array.dtype} is not a picture: "
            "give numbers as [H,W] or [H,W,3]."
        )
    return Image.fromarray(_eight_bits(array))


def _eight_bits(values: np.ndarray) -> np.ndarray:
    """0-1 and 0-255 keep their meaning. Any other range (16 bits, -1 to 1) is stretched to fit."""
    if values.dtype == np.uint8 and values.max() > 1:
        return values
    values = values.astype(np.float32)
    if not np.isfinite(values).all():
        raise CourseError("The picture holds NaN or infinite values.")
    low, high = min(values.min(), 0), values.max()
    high = 1 if high <= 1 else 255 if 8 < high <= 255 and low == 0 else high
    return np.rint((values - low) * (255 / (high - low))).astype(np.uint8)


def _to_rgb(image: Image.Image, longest_side: int | None) -> np.ndarray:
    if not image.width or not image.height:
        raise CourseError("The picture has no pixels.")
    if image.mode.startswith(("I", "F")):  # Pillow's own conversion would clip these at 255
        image = Image.fromarray(_eight_bits(np.asarray(image)))
    if image.has_transparency_data:
        image = image.convert("RGBA")
        backdrop = Image.new("RGB", image.size, _backdrop(image))
        backdrop.paste(image, mask=image)
        image = backdrop
    if image.mode not in ("RGB", "L"):
        image = image.convert("RGB")
    picture = shrink(np.asarray(image), longest_side)
    return cv2.cvtColor(picture, cv2.COLOR_GRAY2RGB) if picture.ndim == 2 else picture


def _backdrop(image: Image.Image) -> tuple[int, ...]:
    """The colour to put behind a transparent picture, so that what is drawn stays visible."""
    image = image.crop(image.getbbox())
    rgba = np.asarray(image.resize((128, 128), Image.Resampling.BOX)).astype(int)
    colours = rgba[rgba[..., 3] >= rgba[..., 3].max() / 2][:, :3]
    usual = np.median(colours, axis=0).astype(int)
    is_sheet = len(colours) > 0.7 * 128 * 128 and np.abs(colours - usual).max() > 24
    if is_sheet:  # opaque paper with something on it, and clear margins: continue the paper
        return tuple(usual.tolist())
    return (0, 0, 0) if usual.mean() > 160 else (255, 255, 255)
