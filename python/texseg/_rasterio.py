"""An open rasterio dataset as an image, which brings every format, URL and warped view that GDAL reads."""

import os
import re
import threading
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rasterio.enums import ColorInterp, MaskFlags
from rasterio.windows import Window

from ._job import Place, Windowed

# A GDAL dataset must not be used by two threads at once, and several warped views may share one dataset.
_GDAL_LOCK = threading.RLock()
# The types in which the library holds samples of the narrower types. It holds all others as doubles.
_HELD = {"uint8": "uint8", "uint16": "uint16", "int8": "float32", "int16": "float32", "float32": "float32"}


def describe(dataset: Any) -> Windowed:
    """Everything about the dataset, with functions that read its windows."""
    with _GDAL_LOCK:
        if dataset.closed:
            raise ValueError(f"{dataset.name}: the dataset is closed; use it inside its `with` block")
        if dataset.count == 0:
            raise ValueError(f"{dataset.name}: it has no bands; open one of its subdatasets: {dataset.subdatasets}")
        if any(name.startswith("complex") for name in dataset.dtypes):
            raise TypeError(f"{dataset.name}: an image holds real numbers, not complex ones")
        dtype, roles = np.result_type(*dataset.dtypes), dataset.colorinterp
        dtype = np.dtype("float32") if dtype == "float16" else dtype
        colours = dataset.colormap(1) if roles[0] == ColorInterp.palette else None
        names = ((re.fullmatch(r"CLASS_(-?\d{1,18})", key), name) for key, name in dataset.tags(1).items())
        files = [*dataset.files, *getattr(dataset, "src_dataset", dataset).files]
        # Masks that follow from nodata or alpha are applied by the library, by the same rules as in a file.
        has_mask = dataset.mask_flag_enums[0] == [MaskFlags.per_dataset]
        return Windowed(
            name=dataset.name,
            shape=dataset.shape,
            block=dataset.block_shapes[0],
            sample_type=f"{dtype.kind}{8 * dtype.itemsize}",
            bands=list(zip(dataset.descriptions, (own or 1.0 for own in dataset.scales), dataset.offsets, strict=True)),
            nodata=list(dataset.nodatavals),
            alpha=roles.index(ColorInterp.alpha) if ColorInterp.alpha in roles else None,
            palette=colours and [colours[value] for value in range(len(colours))],
            class_names={int(match[1]): name for match, name in names if match},
            place=_place(dataset),
            files=[path for path in files if os.path.isfile(path)],
            read=partial(_read, dataset, _HELD.get(dtype.name, "float64")),
            read_mask=partial(_read_mask, dataset) if has_mask else None,
        )


def _place(dataset: Any) -> Place:
    points, points_crs = dataset.gcps if dataset.transform.is_identity else ([], None)
    return Place.of(dataset.transform, points, points_crs or dataset.crs)


def _read(dataset: Any, dtype: str, top: int, left: int, height: int, width: int) -> NDArray[Any]:
    samples, window = np.empty((dataset.count, height, width), dtype), Window(left, top, width, height)
    with _GDAL_LOCK:
        if len(set(dataset.dtypes)) == 1:
            dataset.read(out=samples, window=window)
        else:
            # rasterio reads several bands at once only if they have one type.
            for index, band in enumerate(samples, 1):
                dataset.read(index, out=band, window=window)
    return samples


def _read_mask(dataset: Any, top: int, left: int, height: int, width: int) -> Any:
    with _GDAL_LOCK:
        return dataset.read_masks([1], window=Window(left, top, width, height))
