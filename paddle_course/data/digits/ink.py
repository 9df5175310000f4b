"""Telling ink from paper, under any light."""

import cv2
import numpy as np
from PIL import Image

PEN_RADII = np.array([1 / 80, 1 / 32, 1 / 13, 1 / 5])  # as shares of the picture's longer side


def square(radius: float) -> np.ndarray:
    return np.ones((2 * round(radius) + 1,) * 2, np.uint8)


def dark_on_light(picture: np.ndarray) -> np.ndarray:
    """[H,W,3] to grey [H,W] in which the ink is dark, whatever its colour and the paper's."""
    step = 1 + max(picture.shape) // 64
    paper = np.median(picture[::step, ::step], axis=(0, 1))
    # Shift each channel so that the paper is grey. Yellow ink then shows in the darkest channel.
    channels = list(zip(cv2.split(picture), paper, strict=True))
    darkest = np.minimum.reduce([cv2.add(c, paper.max() - level) for c, level in channels])
    lightest = np.maximum.reduce([cv2.subtract(c, level - paper.min()) for c, level in channels])
    as_dark, as_light = (_thin_ink(grey) for grey in (darkest, ~lightest))
    prior = 1.5 if paper.max() > 60 else 1 / 1.5  # on light paper, ink is more likely to be dark
    return cv2.GaussianBlur(~lightest if as_light > prior * as_dark else darkest, (3, 3), 0)


def _thin_ink(grey: np.ndarray) -> float:
    """The evidence for dark strokes. Thin ones count most."""
    small = _small(grey)
    # The gaps between light strokes are dark and thin too, but no darker than the paper. That is
    # the usual pixel nearby or, if a fat digit fills the picture, the colour of the corners.
    usual = cv2.medianBlur(small, 2 * (max(small.shape) // 4) + 1)
    corners = np.sort(small[[0, 0, -1, -1], [0, -1, 0, -1]])
    paper = np.maximum(np.maximum(usual, corners[1]), small)
    return float((_stroke_edges(small, paper) / np.sqrt(PEN_RADII)).sum())


def pen_radius(grey: np.ndarray) -> float:
    """In pixels: the least of PEN_RADII that takes in nearly all the dark strokes."""
    edges = _stroke_edges(_small(grey), 255)
    share = PEN_RADII[np.argmax(edges >= 0.8 * edges.max())] if edges.any() else PEN_RADII[2]
    return share * max(grey.shape)


def _small(grey: np.ndarray) -> np.ndarray:
    """Shrunk by a whole factor, which is quickest."""
    return np.asarray(Image.fromarray(grey).reduce(1 + max(grey.shape) // 260))


def _stroke_edges(small: np.ndarray, lightest_paper: np.ndarray | int) -> np.ndarray:
    """For each of PEN_RADII, how much sharp outline the dark marks have that are that thin."""
    grain = 3 * float(np.percentile(contrast(small)[::3, ::3], 20))
    sums = []
    for radius in np.ceil(PEN_RADII * max(small.shape)).astype(int):
        # Continue the picture beyond its frame, so that a strip of the table is not thin.
        wide = cv2.copyMakeBorder(small, *[radius] * 4, cv2.BORDER_REPLICATE)
        paper = np.minimum(bare_paper(wide, radius)[radius:-radius, radius:-radius], lightest_paper)
        sums.append(cv2.norm(cv2.subtract(contrast(paper - small), grain), cv2.NORM_L2SQR))
    return np.array(sums)


def contrast(grey: np.ndarray, radius: float = 1) -> np.ndarray:
    return cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, square(radius))


def darkness(grey: np.ndarray, paper: np.ndarray) -> np.ndarray:
    """How much darker than its paper each pixel is: [H,W] uint8."""
    brightest = int(paper.max())  # a shadow dims ink and paper by the same factor: divide it out
    ink = cv2.divide(paper - grey, cv2.max(paper, brightest // 2), scale=brightest)
    return cv2.subtract(ink, float(np.percentile(ink[::7, ::7], 40)))  # less the paper's grain


def bare_paper(grey: np.ndarray, radius: float) -> np.ndarray:
    """The picture without dark marks thinner than 2 x radius.

    This is a morphological closing. Unlike a blur, it keeps the edge of a shadow or of the sheet
    where it is, so neither is taken for ink.
    """
    return spread(spread(grey, radius, np.maximum), radius, np.minimum)


def spread(grey: np.ndarray, radius: float, pick: np.ufunc) -> np.ndarray:
    """The `pick` of the square around each pixel. Each pass doubles the reach."""
    wide = cv2.copyMakeBorder(grey, *[round(radius)] * 4, cv2.BORDER_REPLICATE)
    reach = 1
    while step := min(reach, 2 * round(radius) + 1 - reach):
        wide = pick(wide[:-step], wide[step:])
        wide = pick(wide[:, :-step], wide[:, step:])
        reach += step
    return wide
