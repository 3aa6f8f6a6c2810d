"""Converts the images and labels that users pass to the forms that the compiled module takes."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ._job import Job, LabelSource, Legend, Raster, Windowed


def is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def is_data_array(value: object) -> bool:
    return hasattr(value, "dims") and hasattr(value, "coords")


def is_dataset(value: object) -> bool:
    """Whether it is an open rasterio dataset."""
    return hasattr(type(value), "read_masks")


def is_part(value: object) -> bool:
    """Whether it is read a window at a time, and so can be part of a mosaic or a stack."""
    return is_path(value) or is_dataset(value)


def as_part(value: Any) -> str | Windowed:
    if is_dataset(value):
        from ._rasterio import describe

        return describe(value)
    path: str = os.fspath(value)
    if ("://" in path or path.startswith("/vsi")) and not os.path.exists(path):
        raise ValueError("a path is a local file; for a URL, pass the dataset that rasterio.open gives")
    return path


def stacked(image: Any) -> Any:
    """An xarray Dataset as one DataArray of its variables. Anything else stays as it is."""
    if not hasattr(type(image), "data_vars"):
        return image
    from ._xarray_stack import stack

    return stack(image)


def legend_of(classes: Any) -> Legend:
    """The classes that a DataArray from `Model.segment` carries, or else none."""
    if not is_data_array(classes) or "class_codes" not in classes.attrs:
        return []
    codes, names, colours = (classes.attrs[f"class_{part}"] for part in ("codes", "names", "colours"))
    return list(zip(codes, names, (tuple(bytes.fromhex(text[1:])) for text in colours), strict=True))


def as_list(values: Any) -> list[Any]:
    """A list or a tuple has one item for each image. Anything else is a single item."""
    return [] if values is None else list(values) if isinstance(values, list | tuple) else [values]


def as_raster(image: Any, keywords: Mapping[str, Any]) -> Raster:
    """Any image. A lazy one is read into memory, and several paths or datasets are one mosaic or one stack."""
    blank, image = Raster.read_as(keywords), stacked(image)
    if is_data_array(image):
        from ._xarray import bands_first, describe

        return describe(image, blank).with_samples(bands_first(image).values)
    parts = as_list(image)
    if parts and all(map(is_part, parts)):
        return replace(blank, parts=[as_part(part) for part in parts])
    return blank.with_samples(image)


def as_rasters(images: Any, keywords: Mapping[str, Any]) -> list[Raster]:
    """One image or a list of separate ones. With `stack`, a list of paths or datasets is the bands of one image."""
    is_one_stack = keywords.get("stack") and all(map(is_part, as_list(images)))
    return [as_raster(own, keywords) for own in ([images] if is_one_stack else as_list(images))]


def as_labels(labels: Any, legend: Legend | None = None, nodata: float | None = None) -> LabelSource:
    """Any labels, or a class map."""
    if hasattr(labels, "geometry") and hasattr(labels, "to_json"):
        return labels.to_json(default=str, drop_id=True), labels.crs and labels.crs.to_wkt()
    raster = as_raster(labels, {"nodata": nodata})
    if len(raster.parts) > 1:
        raise ValueError("labels and class maps are one file for each image; join several with a VRT")
    return raster, legend or legend_of(labels)


def eager_job(model: Any, image: Any, keywords: Mapping[str, Any]) -> Job:
    """The job on an image that is in files, or is read into memory."""
    return Job.of(model, as_raster(image, keywords), keywords)
