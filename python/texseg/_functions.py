"""Training, computing features, scoring and making polygons."""

import json
import warnings
from typing import Any, Unpack

import numpy as np

from . import _native
from ._inputs import as_labels, as_list, as_rasters, eager_job, is_path
from ._job import Product, engine
from ._keywords import Features, Path, Polygons, Sampling, Scoring, Training, split
from ._model import FLOAT, Model
from ._results import produce


def train(image: Any, labels: Any = None, **keywords: Unpack[Training]) -> Model:
    """Learns classes from one image or a list of them, as `texseg train` does.

    `labels` is a path, an array of codes, a DataArray or a GeoDataFrame; or a list with one for each image. In an array
    0 is unlabelled, unless that would leave one class, and so is anything masked.
    Without labels, `image` is a folder of classes. With `stack=True` a list of paths is the bands of one image, and a
    list of such lists is several images. The model's `left_out` counts the labels that were not used.
    """
    resources, others = split(keywords, Training)
    if not as_list(labels) and not is_path(image):
        raise ValueError("give labels, or one folder with an image or subfolder for each class")
    sources = [as_labels(own) for own in as_list(labels)]
    native, report = _native.train(engine(resources), as_rasters(image, keywords), sources, others)
    model, counts = Model(native), json.loads(report)
    model.labelled_pixels, model.left_out, model._left_out_facts = counts["pixels"], counts["left_out"], counts["facts"]
    # The library has warned of the other causes that a user would not expect.
    if on_nodata := counts["left_out"]["nodata_pixels"]:
        warnings.warn(f"labelled pixels left out for lying on nodata: {on_nodata}", stacklevel=2)
    return model


def features(
    image: Any,
    output: Path | None = None,
    *,
    compress: bool = False,
    overwrite: bool = False,
    resume: bool = False,
    **keywords: Unpack[Features],
) -> Any:
    """Texture features x rows x columns, as `texseg features` gives them. With `output` it writes a GeoTIFF instead.

    They are NaN for an invalid pixel, and for a matrix with no pair. `feature_names` names them.
    """
    if output is not None:
        return _native.feature_file(eager_job(None, image, keywords), output, compress, overwrite, resume)
    return produce(Product("features", _native.feature_array, FLOAT, np.nan, "feature"), None, image, keywords)


def feature_names(**keywords: Unpack[Features]) -> list[str]:
    """The name of each feature that `features` gives with these keywords."""
    return eager_job(None, np.zeros((1, 1), np.uint8), {**keywords, "band": None}).grid().names


def evaluate(classes: Any, labels: Any, *, model: Model | None = None, **keywords: Unpack[Scoring]) -> dict[str, Any]:
    """Scores one class map, or a list of them as one, and returns what `texseg evaluate --json` prints.

    A plain array carries neither class names nor nodata, so pass the `model` that made it.
    """
    resources, others = split(keywords, Scoring)
    legend, nodata = (model._native.classes(), model.nodata) if model else (None, None)
    maps = [as_labels(own, legend, nodata) for own in as_list(classes)]
    sources = [as_labels(own) for own in as_list(labels)]
    return dict(json.loads(_native.evaluate(engine(resources), maps, sources, others)))


def sample(
    classes: Any, output: Path, *, model: Model | None = None, overwrite: bool = False, **keywords: Unpack[Sampling]
) -> dict[str, Any]:
    """Writes random check points from each class of a map, and returns what `texseg sample --json` prints.

    Fill in their field `class`, then call `evaluate` with `areas=True`. A plain array needs the `model` that made it.
    """
    resources, others = split(keywords, Sampling)
    legend, nodata = (model._native.classes(), model.nodata) if model else (None, None)
    source = as_labels(classes, legend, nodata)
    return dict(json.loads(_native.sample(engine(resources), source, output, overwrite, others)))


def polygons(
    classes: Any, output: Path, *, model: Model | None = None, overwrite: bool = False, **keywords: Unpack[Polygons]
) -> dict[str, Any]:
    """Writes a class map as polygons, and returns each class's polygons and hectares, as `texseg polygons` does.

    `output` is a .gpkg or a .geojson, or a .tif for the map with its small patches merged. `min_area` has its unit, as
    in "0.5ha", "200m2" or "50px", and `simplify` is in metres. A plain array needs its `model`, as in `evaluate`.
    """
    resources, others = split(keywords, Polygons)
    legend, nodata = (model._native.classes(), model.nodata) if model else (None, None)
    source = as_labels(classes, legend, nodata)
    return dict(json.loads(_native.polygons(engine(resources), source, output, overwrite, others)))
