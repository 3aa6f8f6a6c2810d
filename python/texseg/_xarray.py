"""DataArrays in and out, with their coordinates, projection and control points."""

from dataclasses import replace
from typing import Any

import numpy as np
import rioxarray  # noqa: F401 (it gives DataArrays their `rio`)
import xarray as xr
from affine import Affine
from rasterio.control import GroundControlPoint
from rioxarray.exceptions import RioXarrayError

from ._job import Band, Grid, Place, Product, Raster

# The attribute in which a stack of variables keeps each band's name, scale and offset.
STACKED_BANDS = "texseg_bands"


def axes(image: Any) -> tuple[str, str]:
    """The names of its row and column dimensions."""
    try:
        return image.rio.y_dim, image.rio.x_dim
    except RioXarrayError:
        return image.dims[-2], image.dims[-1]


def bands_first(image: Any) -> Any:
    return image.transpose(..., *axes(image))


def band_metadata(image: Any) -> list[Band]:
    """Each band's name, scale and offset, from its coordinate and the attributes that rioxarray reads from a file."""
    if STACKED_BANDS in image.attrs:
        return list(image.attrs[STACKED_BANDS])
    others = [dim for dim in image.dims if dim not in axes(image)]
    labels = image[others[0]].values.tolist() if others else [image.coords.get("band", np.array(1)).item()]

    def stated(key: str, default: Any) -> list[Any]:
        # Attributes stay in the file's order when bands are selected, but the coordinate keeps each band's number.
        value = image.attrs.get(key)
        is_numbered = not others or others[0] in image.coords
        if isinstance(value, tuple | list) and is_numbered and all(own in range(1, len(value) + 1) for own in labels):
            return [value[int(own) - 1] for own in labels]
        return [default] * len(labels)

    names = labels if all(isinstance(own, str) for own in labels) else stated("long_name", None)
    # Attributes outlive arithmetic, so floats may well have been scaled already.
    if image.dtype.kind == "f":
        return [(name, 1.0, 0.0) for name in names]
    scales = stated("scales", image.attrs.get("scale_factor", 1.0))
    offsets = stated("offsets", image.attrs.get("add_offset", 0.0))
    return [(name, scale or 1.0, offset) for name, scale, offset in zip(names, scales, offsets, strict=True)]


def describe(image: Any, blank: Raster) -> Raster:
    """Adds everything about the image except its samples to `blank`, which says how to read it."""
    rows, columns = axes(image)
    rio = image.copy(deep=False).rio.set_spatial_dims(x_dim=columns, y_dim=rows).rio
    # Coordinates follow slicing, which the stored transform does not.
    has_coordinates = all(axis in image.coords and image.sizes[axis] > 1 for axis in (rows, columns))
    transform = rio.transform(recalc=has_coordinates and rio.transform().is_rectilinear)
    points = (rio.get_gcps() or []) if transform.is_identity else []
    return replace(
        blank,
        # Its bands are stacked already.
        stack=blank.stack and STACKED_BANDS not in image.attrs,
        nodata=rio.nodata if blank.nodata is None else blank.nodata,
        place=Place.of(transform, points, rio.crs),
        name=str(image.name or "the DataArray"),
        bands=band_metadata(image),
    )


def wrap(values: Any, product: Product, grid: Grid, image: Any) -> Any:
    """The results as a DataArray: on the image's coordinates, or on new ones if they have another grid."""
    rows, columns = axes(image)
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
    if image.rio.crs:
        result.rio.write_crs(image.rio.crs, inplace=True)
    if transform:
        result.rio.write_transform(transform, inplace=True)
    if grid.control_points:
        points = [
            GroundControlPoint(row, column, x, y, z, id=str(number))
            for number, (column, row, _, x, y, z) in enumerate(grid.control_points, 1)
        ]
        result.rio.write_gcps(points, image.rio.crs, inplace=True)
    return result
