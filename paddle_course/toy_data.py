"""Drawn stand-ins for photos, so that the chapters on pictures need no download.

Each function makes one picture at random. They are far easier than real photos: they show how a
method works, and not how well it will do.
"""

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

INSECTS = ("ant", "ladybug", "moth")
LEAVES = ("eaten", "healthy", "spotted")
PARTS = ("bolt", "nut", "washer")
CANVAS = 192  # an object is drawn upright on a square of this side, and then turned and shrunk
CLEAR = (0, 0, 0, 0)
Color = tuple[int, ...]


def number_photo(digits: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """MNIST's digits [K,1,28,28] in 0-1, in dark ink on half-shaded paper: [120,W] uint8."""
    ink = np.zeros((120, 100 + 56 * len(digits)))
    left, top = rng.integers(4, 80), rng.integers(4, 44)
    for k, digit in enumerate(digits):
        side = int(rng.integers(50, 68))
        larger = Image.fromarray(digit[0]).resize((side, side), Image.Resampling.BICUBIC)
        x, y = left + 56 * k, top + rng.integers(6)
        ink[y : y + side, x : x + side] += np.asarray(larger)
    ink[rng.integers(120, size=3), rng.integers(ink.shape[1], size=3)] = 1  # specks of dirt
    rows, columns = np.indices(ink.shape)
    shadow_edge = rng.uniform(0.4, 0.7) * ink.shape[1] - 0.5 * (rows - 60)  # a slanted line
    shadow = 1 / (1 + np.exp((shadow_edge - columns) / 20))
    paper = rng.uniform(200, 240) * (1 - 0.6 * shadow)
    photo = paper * (1 - 0.6 * ink.clip(0, 1)) + rng.normal(0, 2, ink.shape)
    return photo.astype(np.uint8)


def insect_photo(
    rng: np.random.Generator, side: int = 96
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Up to four insects on a yellow card: [side,side,3] uint8, xyxy boxes [M,4], labels [M]."""
    photo = _clouds(rng, side, (215, 200, 110), spread=35)
    boxes, labels = list[list[int]](), []
    for label in rng.integers(len(INSECTS), size=rng.integers(2, 5)):
        length = side * np.exp(rng.uniform(np.log(0.17), np.log(0.45)))
        insect = _turned(_insect(INSECTS[label], rng), rng.uniform(0, 360), length)
        x, y = rng.integers(0, side - np.array(insect.size) + 1).tolist()
        right, bottom = x + insect.width, y + insect.height
        if not any(x < x2 and x1 < right and y < y2 and y1 < bottom for x1, y1, x2, y2 in boxes):
            photo.paste(insect, (x, y), insect)
            boxes.append([x, y, right, bottom])
            labels.append(label)
    return np.array(photo), np.array(boxes, float), np.array(labels)


def leaf_photo(kind: str, rng: np.random.Generator) -> Image.Image:
    """A leaf of one of `LEAVES` on stony ground, 96 to 127 pixels wide."""
    side = int(rng.integers(96, 128))
    photo = _clouds(rng, side, _near(rng, (140, 120, 100), 50), spread=40)
    ground = ImageDraw.Draw(photo)
    for x, y in rng.uniform(0, side, (12, 2)):
        a, b = rng.uniform(2, 6, 2)
        _oval(ground, x, y, a, b, _near(rng, (120, 100, 80), 50))
    leaf = _turned(_leaf(kind, rng), rng.uniform(0, 360), side * rng.uniform(0.7, 0.95))
    photo.paste(leaf, tuple(rng.integers(0, side - np.array(leaf.size) + 1).tolist()), leaf)
    return photo.filter(ImageFilter.GaussianBlur(rng.uniform(0, 0.8)))


def part_photos(
    kind: str, rng: np.random.Generator, shots: int = 1, table: Color | None = None
) -> list[Image.Image]:
    """A burst of nearly equal shots, 64 by 64, of one of `PARTS` on a table of some color."""
    scene = _clouds(rng, 72, table or _near(rng, (110, 110, 110), 70), spread=25)
    part = _turned(_part(kind, rng), rng.uniform(0, 360), rng.uniform(36, 54))
    corner = (72 - np.array(part.size)) // 2 + rng.integers(-5, 6, 2)
    scene.paste(part, tuple(corner.tolist()), part)
    shakes = rng.integers(3, 6, (shots, 2)).tolist()
    return [scene.crop((x, y, x + 64, y + 64)) for x, y in shakes]


def _insect(kind: str, rng: np.random.Generator) -> Image.Image:
    picture, draw = _canvas()
    dark = _near(rng, (40, 30, 25), 15)
    for side in (-1, 1):  # left and right
        draw.line([(96, 50), (96 + 14 * side, 22), (96 + 30 * side, 14)], dark, 4)  # a feeler
        if kind == "moth":
            wing = _near(rng, (130, 115, 120), 10)
            _oval(draw, 96 + 34 * side, 120, 30, 30, wing)
            draw.polygon([(96, 60), (96 + 90 * side, 44), (96 + 72 * side, 106), (96, 112)], wing)
            _oval(draw, 96 + 56 * side, 76, 9, 9, (235, 225, 205))
            continue
        reach = 46 if kind == "ant" else 68
        for y in (56, 100, 148):  # the legs
            draw.line([(96, 96), (96 + 0.7 * reach * side, y), (96 + reach * side, y + 6)], dark, 5)
    if kind == "ant":
        for y, width, height in ((50, 15, 16), (90, 11, 26), (148, 21, 34)):
            _oval(draw, 96, y, width, height, dark)
    elif kind == "ladybug":
        _oval(draw, 96, 48, 26, 22, dark)
        _oval(draw, 96, 108, 54, 60, _near(rng, (205, 55, 35), 30))
        draw.line([(96, 48), (96, 168)], dark, 3)
        for x, y in ((72, 82), (120, 82), (62, 116), (130, 116), (80, 144), (112, 144)):
            _oval(draw, x, y, 9, 9, dark)
    else:
        _oval(draw, 96, 94, 11, 48, dark)
    return picture


def _leaf(kind: str, rng: np.random.Generator) -> Image.Image:
    picture, draw = _canvas()
    green, width = _near(rng, (80, 150, 60), 40), rng.uniform(48, 66)
    ys = np.linspace(8, 168, 24)
    halves = width * np.sin(np.linspace(0, 1, 24) ** 1.3 * np.pi)
    for side in (-1, 1):
        draw.polygon(list(zip(96 + side * halves, ys, strict=True)), green)
    vein = tuple(channel + 40 for channel in green)
    draw.line([(96, 20), (96, 186)], vein, 4)
    for y in (80, 110, 140):
        draw.line([(96 - 0.7 * width, y - 22), (96, y + 6), (96 + 0.7 * width, y - 22)], vein, 2)
    for x, y in rng.uniform((-0.6, 60), (0.6, 140), (rng.integers(4, 9), 2)):
        if kind == "spotted":
            a, b = rng.uniform(7, 11, 2)
            _oval(draw, 96 + x * width, y, a, b, (215, 185, 60))
            _oval(draw, 96 + x * width, y, 4, 4, (110, 60, 25))
        elif kind == "eaten":
            a, b = rng.uniform(9, 17, 2)
            _oval(draw, 96 + 1.4 * x * width, y, a, b, CLEAR)
    return picture


def _part(kind: str, rng: np.random.Generator) -> Image.Image:
    picture, draw = _canvas()
    metal = _near(rng, (215, 215, 220) if rng.random() < 0.6 else (225, 195, 110), 15)
    edge = tuple(channel // 2 for channel in metal)
    if kind == "bolt":
        end = rng.uniform(120, 176)
        draw.rectangle((76, 50, 116, end), metal, edge, 3)
        for y in np.arange(76, end - 6, 12):  # the thread
            draw.line([(76, y), (116, y + 5)], edge, 3)
        draw.rectangle((56, 20, 136, 54), metal, edge, 3)
        return picture
    if kind == "nut":
        draw.regular_polygon((96, 96, 88), 6, fill=metal, outline=edge, width=4)
    else:
        draw.ellipse((12, 12, 180, 180), metal, edge, 4)
    hole, rim = rng.uniform(30, 44), 12 if kind == "nut" else 4  # a nut's hole has a thread
    _oval(draw, 96, 96, hole + rim, hole + rim, edge)
    _oval(draw, 96, 96, hole, hole, CLEAR)
    return picture


def _canvas() -> tuple[Image.Image, ImageDraw.ImageDraw]:
    picture = Image.new("RGBA", (CANVAS, CANVAS), CLEAR)
    return picture, ImageDraw.Draw(picture)


def _oval(draw: ImageDraw.ImageDraw, x: float, y: float, a: float, b: float, color: Color) -> None:
    """An ellipse around (x, y), with the half width a and the half height b."""
    draw.ellipse((x - a, y - b, x + a, y + b), color)


def _near(rng: np.random.Generator, color: Color, spread: int) -> Color:
    return tuple(np.clip(color + rng.integers(-spread, spread + 1, 3), 0, 255).tolist())


def _clouds(rng: np.random.Generator, side: int, color: Color, spread: int) -> Image.Image:
    """A background of one color, unevenly lit."""
    patches = np.clip(color + rng.integers(-spread, spread + 1, (4, 4, 1)), 0, 255)
    return Image.fromarray(patches.astype(np.uint8)).resize((side, side), Image.Resampling.BICUBIC)


def _turned(thing: Image.Image, degrees: float, length: float) -> Image.Image:
    """Rotated, cropped to what is drawn, and scaled so that its longer side has that length."""
    thing = thing.rotate(degrees, expand=True)
    thing = thing.crop(thing.getbbox())
    width, height = (round(side * length / max(thing.size)) for side in thing.size)
    return thing.resize((width, height), Image.Resampling.BILINEAR)
