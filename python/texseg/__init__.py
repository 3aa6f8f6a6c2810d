"""Segments large aerial mosaics by texture, with grey-level co-occurrence matrix (GLCM) features.

Images are paths, open rasterio datasets, NumPy arrays (rows x columns, or bands first), or xarray DataArrays and
Datasets. Keywords are the command's flags, with `_` for `-`.
"""

from importlib.metadata import version

from ._functions import evaluate, feature_names, features, polygons, sample, train
from ._model import Class, Model
from ._save import save

__all__ = ["Class", "Model", "evaluate", "feature_names", "features", "polygons", "sample", "save", "train"]
__version__ = version("texseg")
