"""The plain data that passes between this package and its compiled module."""

import functools
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._keywords import Features, Segmenting, split

# The first row and column of a rectangle, and its height and width.
Window = tuple[int, int, int, int]
# The code, name and colour of each class.
Legend = list[tuple[int, str, Sequence[int]]]
# As a GeoTIFF tie point: column, row, 0, x, y, z.
ControlPoint = Sequence[float]
# A band's name, scale and offset.
Band = tuple[str | None, float, float]


@dataclass(frozen=True)
class Place:
    """An image's georeferencing."""

    transform: tuple[float, ...] | None = None
    control_points: list[ControlPoint] = field(default_factory=list)
    crs: str | None = None

    @classmethod
    def of(cls, transform: Any, points: Sequence[Any], crs: Any) -> Self:
        """From rasterio's types."""
        return cls(
            None if transform.is_identity else transform.to_gdal(),
            [(point.col, point.row, 0, point.x, point.y, point.z or 0) for point in points],
            crs.to_wkt() if crs else None,
        )


@dataclass(frozen=True)
class Windowed:
    """A raster that the compiled module reads through functions of a window's first row and column, and its size."""

    name: str
    shape: tuple[int, int]
    block: tuple[int, int]
    sample_type: str
    # Its bands as they are stored, including any alpha.
    bands: list[Band]
    nodata: list[float | None]
    alpha: int | None
    palette: list[Sequence[int]] | None
    class_names: dict[int, str]
    place: Place
    files: list[str]
    read: Callable[[int, int, int, int], NDArray[Any]]
    read_mask: Callable[[int, int, int, int], NDArray[np.uint8]] | None


@dataclass(frozen=True)
class Raster:
    """An image: either the files and datasets that make it, or its samples as bands x rows x columns."""

    parts: list[str | Windowed] = field(default_factory=list)
    samples: NDArray[Any] | None = None
    valid: NDArray[np.uint8] | None = None
    nodata: float | None = None
    # Whether a flat black or white collar is data, and whether the files are bands and not the pieces of a mosaic.
    keep_collar: bool = False
    stack: bool = False
    place: Place = Place()
    name: str = "the array"
    # Empty if the array says nothing about its bands.
    bands: list[Band] = field(default_factory=list)
    # If the samples are one chunk of a larger image: its first row and column there, and the size of the whole.
    chunk: Window | None = None
    # The values of that larger image's collars.
    collars: list[float] = field(default_factory=list)

    @classmethod
    def read_as(cls, keywords: Mapping[str, Any]) -> Self:
        """An image that has no pixels yet, and is to be read as these keywords say."""
        nodata, stack = keywords.get("nodata"), bool(keywords.get("stack"))
        if not isinstance(nodata, str):
            return cls(nodata=nodata, stack=stack)
        if nodata != "none":
            raise ValueError(f'nodata= is a number or "none", not {nodata!r}')
        return cls(keep_collar=True, stack=stack)

    def with_samples(self, values: Any) -> Self:
        """The same image with these samples. They are copied only if Rust cannot read their type or alignment."""
        if self.stack:
            raise ValueError("stack=True takes paths or open datasets; give arrays as one array, or an xarray Dataset")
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
            masks = np.ma.getmaskarray(values).reshape(samples.shape)
            invalid = masks.all(axis=0)
            # As in a file, one band's nodata is enough in data deeper than 8 bits, unless it is 0 or fills its band.
            for band, mask in zip(samples, masks, strict=True):
                if samples.itemsize > 1 and (self.chunk or not mask.all()):
                    invalid |= mask & (band != 0)
            valid = np.asarray(~invalid, np.uint8)
        return replace(self, samples=samples, valid=valid)


# Labels or a class map: a raster with its legend, or GeoJSON text with its coordinate system.
LabelSource = tuple[Raster, Legend] | tuple[str, str | None]


@dataclass(frozen=True)
class Grid:
    """The size and place of a job's results, and what the job needs in order to run in parts."""

    height: int
    width: int
    transform: list[float] | None
    control_points: list[ControlPoint]
    crs: str | None
    # Whether the image is placed in a way that a transform and `crs` cannot state.
    needs_geotiff: bool
    # How far around a pixel of the results the image is read, in pixels of the results.
    halo: int
    # Whether the grey levels depend on a histogram of the whole image.
    needs_histogram: bool
    # The contrast stretch that a model reads the image through, as JSON.
    stretch: str | None
    # The side of the patches that a model samples to find that stretch, and the most of them down and across.
    sample_patches: tuple[int, int] | None
    # The names of the classes or features.
    names: list[str]
    files: list[os.PathLike[str]]


@dataclass(frozen=True)
class Job:
    """Segmenting an image with a `texseg.Model`, or computing its features if there is none.

    It pickles, and takes the engine of the process that runs it.
    """

    owner: Any
    image: Raster
    # The engine's keywords, and the others, each as a JSON object.
    resources: str
    keywords: str
    window: Window | None = None
    histogram: str | None = None
    # From the grid of the whole image. With it the image is not sampled and checked again.
    stretch: str | None = None

    @classmethod
    def of(cls, model: Any, image: Raster, keywords: Mapping[str, Any]) -> Self:
        # Features are measured on every pixel that the image calls valid.
        image = replace(image, keep_collar=True) if model is None else image
        return cls(model, image, *split(keywords, Features if model is None else Segmenting))

    @property
    def engine(self) -> _native.Engine:
        return engine(self.resources)

    @property
    def model(self) -> _native.Model | None:
        return None if self.owner is None else self.owner._native

    def grid(self) -> Grid:
        return Grid(**_native.grid(self))


@dataclass(frozen=True)
class Product:
    """One kind of result, such as classes or probabilities."""

    name: str
    compute: Callable[[Job], NDArray[Any]]
    dtype: np.dtype[Any]
    nodata: float
    # The name of its first axis, if it has one besides rows and columns.
    axis: str | None = None
    attrs: dict[str, Any] = field(default_factory=dict)


def engine(resources: str) -> _native.Engine:
    """This process's engine for these keywords. A forked child inherits no threads or GPU, so it makes its own."""
    return _cached_engine(resources, os.getpid())


@functools.lru_cache(maxsize=8)
def _cached_engine(resources: str, _process: int) -> _native.Engine:
    return _native.Engine(resources)
