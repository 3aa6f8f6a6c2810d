"""The keywords of each call. They have the names of the library's options."""

import json
import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict

Path = str | os.PathLike[str]
# A box in the image's coordinates, or a layer of polygons.
Region = tuple[float, float, float, float] | Path
# For some classes, by name or code: a colour as CSS writes it, or its red, green and blue from 0 to 255.
Colours = Mapping[Any, str | Sequence[int]]


class Resources(TypedDict, total=False):
    """What the engine may use. Every call takes these."""

    device: Literal["auto", "cpu", "gpu"]
    threads: int
    memory: int | str


class Reading(Resources, total=False):
    """How an image is read."""

    nodata: float | Literal["none"]
    stack: bool


class Texture(Reading, total=False):
    """Which GLCM features are computed."""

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


class Scoring(Labels, total=False):
    """For `evaluate`."""

    areas: bool
    background: str | int


class Sampling(Resources, total=False):
    """For `sample`."""

    per_class: int
    seed: int


class Training(Texture, Labels, total=False):
    """For `train`."""

    classifier: Literal["network", "tree", "bayes", "knn", "constraints"]
    hidden: int | Literal["cv"]
    metric: Literal["tests", "leaves", "length"]
    prune: bool
    seed: int
    smooth: str
    background: str
    region: Region
    region_layer: str
    colours: Colours
    resolution: float | Literal["native"]


class Suggesting(Reading, Labels, total=False):
    """For `Model.suggest`."""

    count: int
    match_range: bool
    as_is: bool
    resolution: float | Literal["native"]


class Polygons(Resources, total=False):
    """For `polygons`."""

    min_area: str
    simplify: float


class Classifying(Reading, total=False):
    """For `Model.stands`."""

    smooth: str
    min_confidence: float
    match_range: bool
    as_is: bool
    resolution: float | Literal["native"]
    layer: str


class Segmenting(Classifying, total=False):
    """For the methods of a model that map pixels."""

    region: Region


def split(keywords: Mapping[str, object], allowed: type) -> tuple[str, str]:
    """The engine's keywords and the job's, each as JSON. `nodata` and `stack` go with the image instead.

    It refuses a keyword that the TypedDict `allowed` does not have.
    """
    if unknown := keywords.keys() - allowed.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument '{min(unknown)}'")
    resources = {name: keywords.get(name) for name in Resources.__annotations__}
    others = keywords.keys() - Reading.__annotations__.keys()
    return to_json(resources), to_json({name: keywords[name] for name in others})


def _plain(value: Any) -> object:
    """NumPy values, ranges and paths as types that JSON has."""
    return value.tolist() if hasattr(value, "tolist") else list(value) if isinstance(value, range) else os.fspath(value)


def to_json(keywords: Mapping[str, object]) -> str:
    """The keywords as the compiled module reads them. `None` leaves the default.

    Saved progress is recognised by this text, so the keys are sorted.
    """
    given = {name: value for name, value in sorted(keywords.items()) if value is not None}
    return json.dumps(given, default=_plain, allow_nan=False)
