"""A trained model."""

import json
import os
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, Self, Unpack

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._inputs import as_labels, as_list, as_raster, as_rasters, eager_job
from ._job import Job, Product, engine
from ._keywords import Classifying, Colours, Path, Segmenting, Suggesting, split, to_json
from ._results import produce

FLOAT = np.dtype(np.float32)


class Class(NamedTuple):
    """One class of a model."""

    code: int
    name: str
    colour: tuple[int, int, int]


def _codes(dtype: np.dtype[Any], job: Job) -> NDArray[Any]:
    return _native.map_arrays(job, False, False)[0].astype(dtype, copy=False)


def _confidence(job: Job) -> NDArray[Any]:
    return np.asarray(_native.map_arrays(job, True, False)[1])


def _probabilities(job: Job) -> NDArray[Any]:
    return np.asarray(_native.map_arrays(job, False, True)[2])


class Model:
    """What `train` returns and `Model.load` reads. It pickles.

    Its methods take a path or an open rasterio dataset, several that make one mosaic, an array, a DataArray or an
    xarray Dataset. For the last two the result is a DataArray with their coordinates and projection, which is lazy if
    Dask backs them. A masked array comes back masked.
    """

    def __init__(self, native: _native.Model) -> None:
        self._native = native
        # The file that it was loaded from, if any, which no output may replace.
        self._files: list[str] = []
        kind, nodata = native.coding()
        #: Its classes, sorted by code.
        self.classes = [Class(*own) for own in native.classes()]
        #: The type of its class maps, and their value where there is no class.
        self.dtype: np.dtype[Any] = np.dtype(f"{kind[0].lower()}{int(kind[1:]) // 8}")
        self.nodata = nodata
        #: From `train`: each class's labelled pixels, and the labels that were not used, by cause. A model's file does
        #: not keep these.
        self.labelled_pixels: list[int] | None = None
        self.left_out: dict[str, int] | None = None
        self._left_out_facts: list[tuple[str, str]] = []

    @classmethod
    def load(cls, path: Path) -> Self:
        """Reads a file from `save` or `texseg train`."""
        model = cls(_native.Model.load(path))
        model._files = [os.path.abspath(path)]
        return model

    @classmethod
    def _from_json(cls, text: str) -> Self:
        return cls(_native.Model(text))

    def save(self, path: Path, *, overwrite: bool = False) -> None:
        """Writes the file that the command reads."""
        self._native.save(path, overwrite)

    def with_colours(self, colours: Colours) -> Self:
        """A copy with other colours for some classes, as in `{"water": "#3366FF", "forest": "darkgreen"}`."""
        model = type(self)(self._native.with_colours(to_json({"colours": colours})))
        model._files = self._files
        return model

    def segment(
        self,
        image: Any,
        output: Path | None = None,
        *,
        confidence: Path | None = None,
        probabilities: Path | None = None,
        preview: Path | None = None,
        min_area: str | None = None,
        simplify: float | None = None,
        overwrite: bool = False,
        resume: bool = False,
        **keywords: Unpack[Segmenting],
    ) -> Any:
        """Each pixel's class code, as rows x columns, with `nodata` where there is none.

        With `output` it writes a GeoTIFF instead, and any other files that are named, in one pass and within the memory
        budget. It then returns each class's pixels and hectares, as `texseg segment --json` does. An `output` that ends
        in .gpkg or .geojson gets polygons, with `min_area` and `simplify` as in `texseg.polygons`.
        """
        others = [confidence, probabilities, preview]
        if output is not None:
            job, polygons = eager_job(self, image, keywords), to_json({"min_area": min_area, "simplify": simplify})
            return json.loads(_native.map_files(job, output, others, overwrite, resume, polygons))
        if min_area is not None or simplify is not None:
            raise ValueError(
                "min_area and simplify are for polygons, and need an output that ends in .gpkg or .geojson"
            )
        if any(others):
            raise ValueError("confidence, probabilities and preview name files, and need output; or call those methods")
        legend = {
            "class_codes": [own.code for own in self.classes],
            "class_names": [own.name for own in self.classes],
            "class_colours": [f"#{bytes(own.colour).hex().upper()}" for own in self.classes],
        }
        product = Product("classes", partial(_codes, self.dtype), self.dtype, self.nodata, attrs=legend)
        return produce(product, self, image, keywords)

    def probabilities(self, image: Any, **keywords: Unpack[Segmenting]) -> Any:
        """Classes x rows x columns, in the order of `classes`, with NaN where a pixel is invalid."""
        return produce(Product("probabilities", _probabilities, FLOAT, np.nan, "class"), self, image, keywords)

    def confidence(self, image: Any, **keywords: Unpack[Segmenting]) -> Any:
        """The probability of the class that each pixel is given."""
        return produce(Product("confidence", _confidence, FLOAT, np.nan), self, image, keywords)

    def stands(
        self,
        image: Any,
        polygons: Any,
        output: Path | None = None,
        *,
        overwrite: bool = False,
        **keywords: Unpack[Classifying],
    ) -> Any:
        """Gives each polygon a class, as `texseg stands` does.

        For a GeoDataFrame it returns a copy with the new columns. For a layer's path it returns those columns, as a
        dict of lists. With `output` it also writes the layer, to a .gpkg, .geojson or .csv.
        """
        resources, others = split(keywords, Classifying)
        raster, layer = as_raster(image, keywords), None if output is None else (output, overwrite, self._files)
        columns = json.loads(
            _native.stands(engine(resources), self._native, raster, as_labels(polygons), layer, others)
        )
        return polygons.assign(**columns) if hasattr(polygons, "assign") else columns

    def suggest(
        self,
        image: Any,
        labels: Any = None,
        *,
        output: Path | None = None,
        overwrite: bool = False,
        **keywords: Unpack[Suggesting],
    ) -> list[dict[str, Any]]:
        """The places where one more outline would help most, best first, as `texseg suggest --json` lists them.

        `image` and `labels` are as in `texseg.train`, so a list is several images. Each place has `image`, `row`,
        `col`, `x`, `y` and `reason`. With `output` it also writes them as points, to a .gpkg, .geojson or .csv.
        """
        resources, others = split(keywords, Suggesting)
        images, sources = as_rasters(image, keywords), [as_labels(own) for own in as_list(labels)]
        layer = None if output is None else (output, overwrite, self._files)
        found = _native.suggest(engine(resources), self._native, images, sources, layer, others)
        return list(json.loads(found)["places"])

    def __reduce__(self) -> tuple[Callable[[str], Self], tuple[str]]:
        return self._from_json, (self._native.json(),)

    def __repr__(self) -> str:
        return f"<texseg.Model of {', '.join(repr(own.name) for own in self.classes)}>"

    def __str__(self) -> str:
        """What `texseg inspect` prints, and the labels that training left out."""
        return "\n".join(
            [self._native.summary().rstrip(), *(f"{what}: {count}" for what, count in self._left_out_facts)]
        )
