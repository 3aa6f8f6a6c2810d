"""Converts the images and labels that users pass to the forms that the compiled module takes."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ._job import Job, LabelSource, Legend, Raster


def is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def is_data_array(value: object) -> bool:
    return hasattr(value, "dims") and hasattr(value, "coords")


def as_list(values: Any) -> list[Any]:
    """A list or a tuple has one item for each image. Anything else is a single item."""
    return [] if values is None else list(values) if isinstance(values, list | tuple) else [values]


def as_raster(image: Any, keywords: Mapping[str, Any]) -> Raster:
    """Any image. A lazy one is read into memory, and several paths are one mosaic or one stack."""
    blank = Raster.read_as(keywords)
    if is_data_array(image):
        from ._xarray import bands_first, describe

        return describe(image, blank).with_samples(bands_first(image).values)
    paths = as_list(image)
    if paths and all(map(is_path, paths)):
        return replace(blank, paths=[os.fspath(path) for path in paths])
    return blank.with_samples(image)


def as_rasters(images: Any, keywords: Mapping[str, Any]) -> list[Raster]:
    """One image or a list of separate ones. With `stack`, a list of paths is the bands of one image."""
    is_one_stack = keywords.get("stack") and all(map(is_path, as_list(images)))
    return [as_raster(own, keywords) for own in ([images] if is_one_stack else as_list(images))]


def as_labels(labels: Any, legend: Legend | None = None, nodata: float | None = None) -> LabelSource:
    """Any labels, or a class map."""
    if hasattr(labels, "geometry") and hasattr(labels, "to_json"):
        return labels.to_json(default=str, drop_id=True), labels.crs and labels.crs.to_wkt()
    if is_data_array(labels) and "class_codes" in labels.attrs:
        codes, names, colours = (labels.attrs[f"class_{part}"] for part in ("codes", "names", "colours"))
        legend = legend or list(zip(codes, names, (tuple(bytes.fromhex(text[1:])) for text in colours), strict=True))
    raster = as_raster(labels, {"nodata": nodata})
    if len(raster.paths) > 1:
        raise ValueError("labels and class maps are one file for each image; join several with a VRT")
    return raster, legend or []


def eager_job(model: Any, image: Any, keywords: Mapping[str, Any]) -> Job:
    """The job on an image that is in files, or is read into memory."""
    return Job.of(model, as_raster(image, keywords), keywords)
