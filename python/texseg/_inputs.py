"""What users pass, in the forms that the compiled module takes."""

import functools
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._keywords import Features, Resources, Segmenting, check, to_json

Window = tuple[int, int, int, int]
Legend = list[tuple[int, str, Sequence[int]]]


@dataclass(frozen=True)
class Raster:
    """Files that make one image, or bands x rows x columns."""

    paths: list[str] = field(default_factory=list)
    samples: NDArray[Any] | None = None
    valid: NDArray[np.uint8] | None = None
    nodata: float | None = None
    transform: tuple[float, ...] | None = None
    crs: str | None = None
    name: str = "the array"
    chunk: Window | None = None

    def holding(self, values: Any) -> Self:
        """With these samples. They are copied only if their type or alignment is one that Rust cannot read."""
        samples = np.asarray(np.ma.getdata(values))
        if samples.ndim not in (2, 3):
            raise ValueError(f"an image is rows x columns or bands x rows x columns, not of shape {samples.shape}")
        if samples.dtype.kind not in "biuf":
            raise TypeError(f"an image is a path or an array of real numbers, not of {samples.dtype}")
        if samples.ndim == 3 and samples.shape[2] <= 4 < min(samples.shape[:2]) and self.chunk is None:
            raise ValueError(f"bands come first, but the shape is {samples.shape}: pass numpy.moveaxis(image, -1, 0)")
        readable = {"?": "u1", "e": "f4", "g": "f8"}.get(samples.dtype.char, samples.dtype.newbyteorder("="))
        samples = np.require(samples if samples.ndim == 3 else samples[None], readable, "A")
        valid = None
        if np.ma.is_masked(values):
            valid = np.asarray(~np.ma.getmaskarray(values).reshape(samples.shape).all(axis=0), np.uint8)
        return replace(self, samples=samples, valid=valid)


# A raster with its classes, or GeoJSON with its coordinate system.
Marks = tuple[Raster, Legend] | tuple[str, str | None]


@dataclass(frozen=True)
class Grid:
    """What the results of a job will be like."""

    corner: tuple[int, int]
    height: int
    width: int
    transform: list[float] | None
    crs: str | None
    needs_geotiff: bool
    reach: int
    awaits_census: bool
    names: list[str]
    files: list[os.PathLike[str]]


@dataclass(frozen=True)
class Job:
    """A model, or features, on an image. It pickles, and finds its engine in the process that runs it."""

    resources: str
    owner: Any
    image: Raster
    keywords: str
    window: Window | None = None
    census: str | None = None

    @property
    def engine(self) -> _native.Engine:
        return engine(self.resources, os.getpid())

    @property
    def model(self) -> _native.Model | None:
        return None if self.owner is None else self.owner._native

    def grid(self) -> Grid:
        return Grid(**_native.grid(self))


@functools.lru_cache(maxsize=8)
def engine(resources: str, _process: int) -> _native.Engine:
    """One for each choice of resources. A forked child has no threads or GPU, so it makes its own."""
    return _native.Engine(resources)


def split(keywords: Mapping[str, Any], allowed: type) -> tuple[str, str]:
    """The engine's keywords and the job's, each as JSON. `nodata` is in neither, since it goes with the image."""
    check(keywords, allowed)
    resources = {name: keywords.get(name) for name in Resources.__annotations__}
    return to_json(resources), to_json({name: keywords[name] for name in keywords.keys() - {*resources, "nodata"}})


def make_job(model: Any, image: Raster, keywords: Mapping[str, Any]) -> Job:
    """The job that segments `image` with `model`, or that computes its features if `model` is None."""
    resources, others = split(keywords, Features if model is None else Segmenting)
    return Job(resources, model, image, others)


def is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def is_data_array(value: object) -> bool:
    return hasattr(value, "dims") and hasattr(value, "coords")


def raster(image: Any, nodata: float | None = None) -> Raster:
    """Any image, read into memory if it is lazy. Several paths are one mosaic."""
    if is_data_array(image):
        from ._xarray import bands_first, describe

        return describe(image, nodata).holding(bands_first(image).values)
    paths = list(image) if isinstance(image, list | tuple) else [image]
    if paths and all(map(is_path, paths)):
        return Raster(paths=[os.fspath(path) for path in paths], nodata=nodata)
    return Raster(nodata=nodata).holding(image)


def marks(labels: Any, legend: Legend | None = None, nodata: float | None = None) -> Marks:
    """Any labels, or a class map."""
    if hasattr(labels, "geometry") and hasattr(labels, "to_json"):
        return labels.to_json(default=str, drop_id=True), labels.crs and labels.crs.to_wkt("WKT1_GDAL")
    if is_data_array(labels) and "class_codes" in labels.attrs:
        codes, names, colours = (labels.attrs[f"class_{part}"] for part in ("codes", "names", "colours"))
        legend = legend or list(zip(codes, names, (tuple(bytes.fromhex(text[1:])) for text in colours), strict=True))
    own = raster(labels, nodata)
    if len(own.paths) > 1:
        raise ValueError("labels and class maps are one file for each image; join several with a VRT")
    return own, legend or []


def several(values: Any) -> list[Any]:
    """A list or a tuple holds one for each image."""
    return [] if values is None else list(values) if isinstance(values, list | tuple) else [values]
