"""Imitates a person who labels a scene: outlines, brush strokes or points, at random or where they are sent."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

Mask = NDArray[np.bool_]
Codes = NDArray[np.uint8]
Random = np.random.Generator

# A class that covers less of the scene than this is not labelled.
LEAST_SHARE = 0.003
# A guided person starts with this many outlines of each class. Each round adds as many as there are classes.
FIRST_OUTLINES, ROUNDS = 3, 5


def patch(inside: Mask, row: int, col: int, radius: float, random: Random) -> Mask:
    """The part of a random ellipse that lies inside and is joined to its centre."""
    rows, cols = np.ogrid[: inside.shape[0], : inside.shape[1]]
    turn, stretch = random.uniform(0, np.pi), random.uniform(1, 1.6)
    along = (rows - row) * np.sin(turn) + (cols - col) * np.cos(turn)
    across = (rows - row) * np.cos(turn) - (cols - col) * np.sin(turn)
    parts, _ = ndimage.label(inside & (np.hypot(along / stretch, across * stretch) <= radius))
    return np.asarray(parts == parts[row, col])


def stroke(inside: Mask, row: int, col: int, radius: float, random: Random) -> Mask:
    """A line 3 pixels wide that bends to stay inside."""
    drawn, heading = np.zeros_like(inside), random.uniform(0, 2 * np.pi)
    place: NDArray[Any] = np.array([row, col], float)
    for _ in range(int(4 * radius)):
        drawn[tuple(place.round().astype(int))] = True
        for turn in (0, 0.4, -0.4, 0.8, -0.8, 1.3, -1.3):
            step = np.array([np.sin(heading + turn), np.cos(heading + turn)])
            ahead = [(place + distance * step).round().astype(int) for distance in (1, 3)]
            if all((at >= 0).all() and (at < inside.shape).all() and inside[tuple(at)] for at in ahead):
                place, heading = place + step, heading + turn + random.normal(0, 0.08)
                break
    return np.asarray(ndimage.binary_dilation(drawn, np.ones((3, 3))) & inside)


def interior(truth: Codes, code: int) -> Mask:
    """A class without its rim, since people keep a little inside the edges."""
    depth = ndimage.distance_transform_edt(truth == code)
    return np.asarray(depth > min(3, np.median(depth[depth > 0]) / 2))


def random_radius(truth: Codes, random: Random) -> float:
    """The size of one shape, which grows with the scene."""
    return float(np.clip(np.sqrt(truth.size) / 50, 5, 30) * random.uniform(0.6, 1.4))


def draw(truth: Codes, kind: str, count: int, seed: int) -> Codes:
    """Labels with `count` shapes of each class, of the kind `patch`, `stroke` or `point`. Code 0 is unlabelled."""
    random, labels = np.random.default_rng(seed), np.zeros_like(truth)
    for code in np.flatnonzero(np.bincount(truth.ravel())[1:] >= LEAST_SHARE * truth.size) + 1:
        inside = interior(truth, int(code))
        for _ in range(count):
            if not inside.any():
                break
            row, col = map(int, np.unravel_index(random.choice(np.flatnonzero(inside)), truth.shape))
            if kind == "point":
                drawn = np.zeros_like(inside)
                drawn[row, col] = True
            else:
                shape = {"patch": patch, "stroke": stroke}[kind]
                drawn = shape(inside, row, col, random_radius(truth, random), random)
            labels[drawn] = code
            inside &= ~ndimage.binary_dilation(drawn, iterations=4)
    return labels


def guided(truth: Codes, suggest: Callable[[Codes, int], list[tuple[int, int]]], seed: int) -> Codes:
    """Labels that are mostly drawn at the rows and columns that `suggest` gives for the labels so far and a count.

    A place whose class is unknown is passed over. An outline goes to the nearest interior of its place's class.
    """
    labels, random = draw(truth, "patch", FIRST_OUTLINES, seed), np.random.default_rng(seed)
    insides = {code: interior(truth, code) for code in np.unique(labels[labels > 0])}
    for _ in range(ROUNDS):
        places = [place for place in suggest(labels, 10 * len(insides)) if truth[place] in insides]
        for row, col in places[: len(insides)]:
            code = truth[row, col]
            rows, cols = np.nonzero(insides[code])
            nearest = np.hypot(rows - row, cols - col).argmin()
            labels[patch(insides[code], rows[nearest], cols[nearest], random_radius(truth, random), random)] = code
    return labels
