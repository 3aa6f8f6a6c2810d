"""Runs a job, and gives its results in the form that the image had."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ._inputs import eager_job, is_data_array, stacked
from ._job import Grid, Product, Raster


def produce(product: Product, model: Any, image: Any, keywords: Mapping[str, Any]) -> Any:
    """A DataArray, a Dask array or a masked array if the image is one, and otherwise a plain array."""
    image = stacked(image)
    if is_data_array(image):
        from . import _xarray

        if image.chunks is None:
            job = eager_job(model, image, keywords)
            grid = job.grid()
            values = product.compute(replace(job, stretch=grid.stretch))
        else:
            raster = _xarray.describe(image, Raster.read_as(keywords))
            grid, values = _lazily(product, model, raster, _xarray.bands_first(image).data, keywords)
        return _xarray.wrap(values, product, grid, image)
    if hasattr(image, "dask"):
        return _lazily(product, model, Raster.read_as(keywords), image, keywords)[1]
    result = product.compute(eager_job(model, image, keywords))
    if not np.ma.isMaskedArray(image):
        return result
    invalid = np.isnan(result) if np.isnan(product.nodata) else result == product.nodata
    return np.ma.masked_array(result, invalid, fill_value=product.nodata)


def _lazily(
    product: Product, model: Any, raster: Raster, samples: Any, keywords: Mapping[str, Any]
) -> tuple[Grid, Any]:
    from . import _dask

    job = _dask.lazy_job(model, raster, samples, keywords)
    grid = job.grid()
    return grid, _dask.produce(product, job, grid, samples)
