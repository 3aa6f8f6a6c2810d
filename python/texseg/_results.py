"""Runs a job, and gives its results in the form that the image had."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._inputs import Job, is_data_array, make_job, raster


@dataclass(frozen=True)
class Product:
    """One kind of result."""

    name: str
    compute: Callable[[Job], NDArray[Any]]
    dtype: np.dtype[Any]
    nodata: float
    # The name of its first axis, if it has one beside rows and columns.
    axis: str | None = None
    attrs: dict[str, Any] = field(default_factory=dict)


def job(model: Any, image: Any, keywords: Mapping[str, Any]) -> Job:
    """The job on an image that is in files or in memory."""
    return make_job(model, raster(image, keywords.get("nodata")), keywords)


def produce(product: Product, model: Any, image: Any, keywords: Mapping[str, Any]) -> Any:
    """A DataArray for a DataArray, a masked array for a masked array, and otherwise a plain array."""
    if is_data_array(image):
        from . import _xarray

        return _xarray.produce(product, model, image, keywords)
    if hasattr(image, "dask"):
        from . import _dask

        return _dask.produce(product, _dask.job(model, image, None, keywords), image)
    result = product.compute(job(model, image, keywords))
    if not np.ma.isMaskedArray(image):
        return result
    invalid = np.isnan(result) if np.isnan(product.nodata) else result == product.nodata
    return np.ma.masked_array(result, invalid, fill_value=product.nodata)
