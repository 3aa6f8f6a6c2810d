"""An xarray Dataset as one image, whose bands are its variables. It follows the rules for a stack of files."""

import functools
import operator
from typing import Any

import numpy as np
import xarray as xr

from ._job import Band
from ._xarray import STACKED_BANDS, axes, band_metadata


def stack(dataset: Any) -> Any:
    """A DataArray of bands x rows x columns, in a type that holds all the variables. It is lazy if any of them is."""
    layers = {
        str(name): own for name, own in dataset.data_vars.items() if own.ndim >= 2 and name not in _bounds(dataset)
    }
    if not layers:
        raise ValueError("the Dataset has no variable with rows and columns")
    first = next(iter(layers.values()))
    grid = axes(first)
    for name, layer in layers.items():
        layers[name] = layer = layer.squeeze([dim for dim in layer.dims if dim not in grid and layer.sizes[dim] == 1])
        if not {*grid} <= {*layer.dims} or layer.ndim > 3:
            raise ValueError(
                f"the variable {name!r} has the dimensions {layer.dims}, but bands have {grid} and at most one more; "
                "select the variables to use"
            )
    dtype = np.result_type(*(own.dtype for own in layers.values()))
    parts = [own.transpose(..., *grid).data for own in layers.values()]
    parts = [own if own.ndim == 3 else own[None] for own in parts]
    values, nodata = np.concatenate([own.astype(dtype) for own in parts]), _common_nodata([*layers.values()], dtype)
    if gaps := [
        _gaps(part, own.rio.nodata) for part, own in zip(parts, layers.values(), strict=True) if _declares(own)
    ]:
        values = np.where(functools.reduce(operator.or_, gaps), dtype.type(nodata), values)
    coords = {name: own for name, own in first.coords.items() if {*own.dims} <= {*grid} and name != "band"}
    bands = [band for name, layer in layers.items() for band in _bands(name, layer)]
    image = xr.DataArray(values, coords, ("band", *grid), "the Dataset", {STACKED_BANDS: bands})
    image.rio.set_spatial_dims(x_dim=grid[1], y_dim=grid[0], inplace=True)
    if crs := first.rio.crs or dataset.rio.crs:
        image.rio.write_crs(crs, grid_mapping_name=first.rio.grid_mapping, inplace=True)
    return image.rio.write_nodata(nodata, inplace=True)


def _bounds(dataset: Any) -> list[str]:
    """The variables that hold the edges of cells, by the CF conventions."""
    return [own.attrs["bounds"] for own in dataset.coords.values() if "bounds" in own.attrs]


def _bands(name: str, layer: Any) -> list[Band]:
    bands = band_metadata(layer)
    names = [name] if len(bands) == 1 else [f"{name} {number}" for number in range(1, len(bands) + 1)]
    return [(name, scale, offset) for name, (_, scale, offset) in zip(names, bands, strict=True)]


def _declares(layer: Any) -> bool:
    """Whether it has a nodata value other than NaN, which is invalid without being declared."""
    return layer.rio.nodata is not None and not np.isnan(layer.rio.nodata)


def _gaps(bands: Any, nodata: float) -> Any:
    """Where one variable is nodata. As in a file, one band is enough in data deeper than 8 bits, unless nodata is 0."""
    matches = bands == nodata
    return matches.any(axis=0) if bands.dtype.itemsize > 1 and nodata != 0 else matches.all(axis=0)


def _common_nodata(layers: list[Any], dtype: np.dtype[Any]) -> float | None:
    """The value that marks, in every band, a pixel that is nodata in any variable."""
    declared = [(own.rio.nodata, own.dtype) for own in layers if _declares(own)]
    if not declared or dtype.kind == "f":
        return np.nan if declared else None
    # Zero counts only where all bands hold it. Any other value must be one that no measurement takes.
    usable = [value for value, own in declared if value == 0] + [value for value, own in declared if own == dtype]
    return int(usable[0]) if usable else int(np.iinfo(dtype).max)
