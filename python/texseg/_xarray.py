"""DataArrays in and out, with their coordinates and projection."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import rioxarray  # noqa: F401 (it gives DataArrays their `rio`)
import xarray as xr
from affine import Affine
from rioxarray.exceptions import RioXarrayError

from . import _results
from ._inputs import Raster


def axes(image: Any) -> tuple[str, str]:
    """The names of its rows and its columns."""
    try:
        return image.rio.y_dim, image.rio.x_dim
    except RioXarrayError:
        return image.dims[-2], image.dims[-1]


def bands_first(image: Any) -> Any:
    return image.transpose(..., *axes(image))


def describe(image: Any, nodata: float | None) -> Raster:
    """All but its samples."""
    rows, columns = axes(image)
    rio = image.copy(deep=False).rio.set_spatial_dims(x_dim=columns, y_dim=rows).rio
    # Coordinates follow slicing, which the stored transform does not.
    has_coordinates = all(axis in image.coords and image.sizes[axis] > 1 for axis in (rows, columns))
    transform = rio.transform(recalc=has_coordinates and rio.transform().is_rectilinear)
    return Raster(
        nodata=rio.nodata if nodata is None else nodata,
        transform=None if transform.is_identity else transform.to_gdal(),
        crs=rio.crs.to_wkt() if rio.crs else None,
        name=str(image.name or "the DataArray"),
    )


def produce(product: _results.Product, model: Any, image: Any, keywords: Mapping[str, Any]) -> Any:
    """The result on the image's coordinates, or on new ones if it has another grid. It is lazy if the image is."""
    if image.chunks is None:
        job = _results.job(model, image, keywords)
        values = product.compute(job)
    else:
        from . import _dask

        samples = bands_first(image).data
        job = _dask.job(model, samples, describe(image, keywords.get("nodata")), keywords)
        values = _dask.produce(product, job, samples)
    grid, (rows, columns) = job.grid(), axes(image)
    transform = grid.transform and Affine.from_gdal(*grid.transform)
    coords: dict[str, Any] = {product.axis: grid.names} if product.axis else {}
    if (grid.height, grid.width) == (image.sizes[rows], image.sizes[columns]):
        coords |= {name: own for name, own in image.coords.items() if own.dims and {*own.dims} <= {rows, columns}}
    elif transform and transform.is_rectilinear:
        coords[rows] = transform.f + transform.e * (np.arange(grid.height) + 0.5)
        coords[columns] = transform.c + transform.a * (np.arange(grid.width) + 0.5)
    dims = [*filter(None, [product.axis]), rows, columns]
    result = xr.DataArray(values, coords, dims, product.name, dict(product.attrs))
    result.rio.set_spatial_dims(x_dim=columns, y_dim=rows, inplace=True)
    result.rio.write_nodata(product.nodata, inplace=True)
    if grid.crs:
        result.rio.write_crs(image.rio.crs, inplace=True)
    if transform:
        result.rio.write_transform(transform, inplace=True)
    return result
