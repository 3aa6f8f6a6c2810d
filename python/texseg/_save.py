"""Saves results as the GeoTIFFs that the command writes."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._inputs import is_data_array, legend_of
from ._job import Place, Raster
from ._keywords import Path
from ._model import Model

# The index by which the library knows a pixel that has no class.
NO_CLASS = 255


def save(result: Any, output: Path, *, model: Model | None = None, overwrite: bool = False) -> None:
    """Writes a class map as a Cloud Optimized GeoTIFF with its names, its colours and a QGIS style.

    A DataArray from `Model.segment` knows its classes. A plain array, or a DataArray that has lost its attributes,
    needs the `model` that made it. Without classes it writes bands of floats, such as probabilities or features, with
    their names. A lazy result is computed on this machine's threads, and written chunk by chunk.
    """
    legend = model._native.classes() if model else legend_of(result)
    nodata: float | None = model.nodata if model else None
    place, names, values = Place(), list[str | None](), result
    if is_data_array(result):
        from ._xarray import bands_first, describe

        raster, values = describe(result, Raster()), bands_first(result).data
        place, names = raster.place, [name for name, _, _ in raster.bands]
        names = [str(result.name)] if names == [None] and result.name else names
        nodata = nodata if raster.nodata is None else raster.nodata
    values = values if hasattr(values, "dask") else np.asanyarray(values)
    if values.ndim not in (2, 3):
        raise ValueError(f"a result is rows x columns or bands x rows x columns, not of shape {values.shape}")
    values = values if values.ndim == 3 else values[None]
    if legend and len(values) != 1:
        raise ValueError(f"a class map has one band, not {len(values)}; save other results without model=")
    if not legend and values.dtype.kind != "f":
        raise ValueError("these codes have no names or colours; pass the model that made them, as model=")
    legend = sorted(legend)
    content = legend or [name or "" for name in names] or [""] * len(values)
    encode = partial(_indices, [code for code, _, _ in legend], nodata) if legend else partial(_floats, nodata)
    with closing(_native.Writer(output, overwrite, values.shape[1:], place, content)) as writer:
        _store(values, _Target(writer, encode))
        writer.finish()


@dataclass(frozen=True)
class _Target:
    """What Dask stores chunks in."""

    writer: _native.Writer
    encode: Callable[[Any], NDArray[Any]]

    def __setitem__(self, where: tuple[slice, slice, slice], values: Any) -> None:
        self.writer.write(where[1].start, where[2].start, self.encode(values))


def _store(values: Any, target: _Target) -> None:
    block = _native.Writer.BLOCK
    if hasattr(values, "dask"):
        sides = [-(-side // block) * block for side in values.chunksize[1:]]
        values.rechunk((-1, *sides)).store(target, lock=False, scheduler="threads")
        return
    for top in range(0, values.shape[1], block):
        strip = np.s_[:, top : top + block, 0:]
        target[strip] = values[strip]


def _floats(nodata: float | None, values: Any) -> NDArray[np.float32]:
    floats = np.ma.getdata(values)
    return np.where(np.ma.getmaskarray(values) | (floats == nodata), np.nan, floats).astype(np.float32, copy=False)


def _indices(codes: list[int], nodata: float | None, values: Any) -> NDArray[np.uint8]:
    """The position of each pixel's code among the sorted `codes`."""
    found = np.ma.getdata(values)[0]
    is_missing = np.ma.getmaskarray(values)[0] | (found == nodata) | np.isnan(found)
    indices = np.searchsorted(codes[:-1], found)
    if (strays := found[(np.take(codes, indices) != found) & ~is_missing]).size:
        raise ValueError(f"the map holds {strays[0]}, which is neither its nodata nor one of the codes {codes}")
    return np.where(is_missing, NO_CLASS, indices).astype(np.uint8)
