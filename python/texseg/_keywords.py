"""The keywords of each call, which are the command's flags."""

import os
from collections.abc import Mapping, Sequence
from typing import Literal, TypedDict

import numpy as np

Path = str | os.PathLike[str]


class Resources(TypedDict, total=False):
    """On every call."""

    device: Literal["auto", "cpu", "gpu"]
    threads: int
    memory: int | str


class Reading(Resources, total=False):
    """How an image is read."""

    nodata: float


class Texture(Reading, total=False):
    """What is measured."""

    preset: Literal["auto", "classic", "stands", "constraints"]
    window: int
    levels: int
    quantize: Literal["window", "margin", "polygon", "image", "training", "isodata", "local", "linear", "none"]
    range: tuple[float, float]
    distances: int | Sequence[int]
    pooled: bool
    pairs: Literal["inside", "anchored"]
    set: str | Sequence[str]
    band: int


class Features(Texture, total=False):
    """For `features`."""

    average: bool
    step: int


class Labels(Resources, total=False):
    """How labels are read."""

    field: str
    layer: str
    unlabelled: int | str | Sequence[int | str]


class Training(Texture, Labels, total=False):
    """For `train`."""

    classifier: Literal["network", "tree", "bayes", "knn", "constraints"]
    hidden: int | Literal["cv"]
    metric: Literal["tests", "leaves", "length"]
    prune: bool
    seed: int
    smooth: str
    background: str
    resolution: float | Literal["native"]


class Segmenting(Reading, total=False):
    """For a model's methods."""

    smooth: str
    min_confidence: float
    resolution: float | Literal["native"]
    region: tuple[float, float, float, float] | Path
    layer: str


SWITCHES = {"average", "prune"}


def flags(keywords: Mapping[str, object]) -> list[str]:
    """Spells keywords as flags. `None` leaves the default."""
    spelled = []
    for name, value in keywords.items():
        flag = "--" + name.replace("_", "-")
        if name in SWITCHES:
            spelled += [flag] if value else []
        elif isinstance(value, bool | np.bool_):
            spelled.append(f"{flag}={str(value).lower()}")
        elif isinstance(value, list | tuple | range | np.ndarray):
            spelled.append(f"{flag}={','.join(map(str, value))}")
        elif value is not None:
            spelled.append(f"{flag}={value}")
    return spelled
