"""GDAL's side of the raster tests: `gdal_check.py make|compare|outputs FOLDER`."""

import itertools
import json
import sys
import warnings
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import cv2
import numpy as np
import rasterio
import rasterio.shutil
from numpy.typing import NDArray
from rasterio.control import GroundControlPoint
from rasterio.enums import ColorInterp, MaskFlags
from rasterio.windows import Window
from rio_cogeo.cogeo import cog_validate

TILED: dict[str, Any] = {"tiled": True, "blockxsize": 32, "blockysize": 16}
PLACE = {"crs": "EPSG:2953", "transform": rasterio.Affine(0.5, 0, 2e6, 0, -0.5, 7e6)}
CUSTOM = "+proj=lcc +lat_1=33 +lat_2=45 +lat_0=39 +lon_0=-96 +datum=NAD83 +units=us-ft"


def waves(bands: int, dtype: str, height: int, width: int) -> NDArray[Any]:
    """Smooth values that fill the type, with a corner of zeros."""
    band, row, column = np.ogrid[:bands, :height, :width]
    unit = 0.5 + 0.49 * np.sin(row / 9 + band) * np.cos(column / 11 - band)
    low, high = (-1e3, 1e3) if "float" in dtype else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    values: NDArray[Any] = (low + unit * (float(high) - low)).astype(dtype)
    values[:, :20, :36] = 0
    return values


def save(path: Path, bands: int = 3, dtype: str = "uint8", size: tuple[int, int] = (45, 70), **options: Any) -> None:
    """Writes one test image. `mask` and `palette` add those, and the other options are GDAL's."""
    mask, palette = options.pop("mask", False), options.pop("palette", False)
    values = waves(bands, dtype, *size)
    if "nbits" in options:
        values >>= 8 * values.itemsize - options["nbits"]
    if "alpha" in options or (path.suffix == ".png" and bands % 2 == 0):
        values[-1] = np.where(values[-1] > 60, np.iinfo(dtype).max, 0)
    shape = {"height": size[0], "width": size[1], "count": bands, "dtype": dtype}
    with rasterio.open(path, "w", **{**shape, **PLACE, **options}) as file:
        if palette:
            count = 1 << options.get("nbits", 8)
            file.write_colormap(1, {i: (i, 255 - i, i * 7 % 256, 255 * (i != 3)) for i in range(count)})
        file.write(values)
        if mask:
            file.write_mask(values[0] > 100)


def make(folder: Path) -> None:
    """Writes every kind of file that we claim to read."""
    lossless = ["none", "lzw", "deflate", "zstd", "packbits", "lerc", "lerc_deflate", "lerc_zstd"]
    for codec, tiled, interleave in itertools.product([*lossless, "jpeg"], [0, 1], ["pixel", "band"]):
        layout = TILED if tiled else {"blockysize": 16}
        save(folder / f"{codec}-{tiled}-{interleave}.tif", compress=codec, interleave=interleave, **layout)
    types = ["int8", "uint16", "int16", "uint32", "int32", "uint64", "int64", "float32", "float64"]
    for dtype, order in itertools.product(types, ["little", "big"]):
        save(folder / f"{dtype}-{order}.tif", 2, dtype, endianness=order, nodata=0, bigtiff="yes")
        for predictor in [2, 3] if "float" in dtype else [2]:
            name = f"{dtype}-{order}-{predictor}.tif"
            save(folder / name, 3, dtype, endianness=order, compress="lzw", predictor=predictor, **TILED)
    for bands in [1, 3, 4, 17]:
        save(folder / f"differenced-{bands}.tif", bands, compress="deflate", predictor=2, photometric="minisblack")
    for bits in [1, 2, 4, 7, 11, 14]:
        save(folder / f"bits-{bits}.tif", 3, "uint8" if bits < 8 else "uint16", nbits=bits, **TILED)
    for codec, bands in itertools.product(["deflate", "jpeg", "lerc"], [2, 4]):
        save(folder / f"alpha-{codec}-{bands}.tif", bands, compress=codec, alpha="yes", **TILED)
    noise = np.random.default_rng(1).integers(0, 256, (1, 300, 400), np.uint8)
    noise[:, 100:200] //= 128
    noise[:, 200:] = 7
    with rasterio.open(folder / "lzw-noise.tif", "w", "GTiff", 400, 300, 1, dtype="uint8", compress="lzw") as file:
        file.write(noise)
    save(folder / "webp.tif", 4, compress="webp", webp_lossless=True, alpha="yes", **TILED)
    save(folder / "ycbcr-jpeg.tif", compress="jpeg", photometric="ycbcr", mask=True)
    save(folder / "lerc-float.tif", 1, "float32", compress="lerc", max_z_error=0.5)
    save(folder / "white.tif", 1, photometric="miniswhite")
    save(folder / "sparse.tif", nodata=0, sparse_ok=True, **TILED)
    save(folder / "sparse-zeros.tif", sparse_ok=True, compress="deflate", blockysize=4, size=(45, 30))
    save(folder / "palette.tif", 1, palette=True, nodata=0)
    save(folder / "custom.tif", crs=CUSTOM)
    save(folder / "sidecar.tif", crs=CUSTOM, nodata=0, profile="baseline")
    points = [GroundControlPoint(row, column, column * 2.0, -row * 2.0) for row, column in [(0, 0), (9, 1), (2, 30)]]
    save(folder / "points.tif", transform=None, gcps=points)
    for name in ["points", "custom"]:
        rasterio.shutil.copy(folder / f"{name}.tif", folder / f"{name}-centred.tif")
        with rasterio.open(folder / f"{name}-centred.tif", "r+") as file:
            file.update_tags(AREA_OR_POINT="Point")
    make_pictures(folder)
    # GDAL appends the mask to the JPEG.
    rasterio.shutil.copy(folder / "ycbcr-jpeg.tif", folder / "masked.jpg", driver="JPEG")
    for name in ["ycbcr-jpeg", "alpha-deflate-4", "palette", "custom", "points", "int16-big"]:
        rasterio.shutil.copy(folder / f"{name}.tif", folder / f"{name}.vrt", driver="VRT")
    for codec in ["lzw", "zstd", "packbits", "jpeg"]:
        save(folder / f"one-strip-{codec}.tif", size=(2000, 2900), compress=codec, blockysize=2000)


def make_pictures(folder: Path) -> None:
    """Writes PNG and JPEG files."""
    for bands, dtype in itertools.product([1, 2, 3, 4], ["uint8", "uint16"]):
        save(folder / f"{bands}-{dtype}.png", bands, dtype, nodata=0 if bands % 2 else None)
    save(folder / "palette-4.png", 1, palette=True, nbits=4)
    save(folder / "grey.jpg", 1)
    for progressive, size in itertools.product([0, 1], [(45, 70), (2000, 2900)]):
        pixels = np.moveaxis(waves(3, "uint8", *size), 0, 2)
        cv2.imwrite(str(folder / f"{progressive}-{size[0]}.jpg"), pixels, [cv2.IMWRITE_JPEG_PROGRESSIVE, progressive])


def read(file: Any, window: Any) -> tuple[NDArray[Any], NDArray[Any]]:
    """The data bands, with a palette as its colours, and which pixels are valid."""
    values = file.read(window=window)
    alpha = np.array([role == ColorInterp.alpha for role in file.colorinterp])
    valid = np.isfinite(values).all(0) & values[alpha].all(0)
    values = values[~alpha]
    if file.nodata is not None:
        one_is_enough = values.itemsize > 1 and file.nodata != 0
        valid &= (np.all if one_is_enough else np.any)(values != file.nodata, axis=0)
    if file.mask_flag_enums[0] == [MaskFlags.per_dataset]:
        valid &= file.read_masks(1, window=window) > 0
    if file.colorinterp[0] == ColorInterp.palette:
        colours = np.moveaxis(np.array(list(file.colormap(1).values()))[values[0]], 2, 0)
        values, valid = colours[:3], valid & (colours[3] > 0)
    return values.astype(float), valid


def place(file: Any) -> tuple[Any, ...]:
    """All of a file's georeferencing."""
    (points, system), crs, prj = file.gcps, file.crs, Path(file.name).with_suffix(".prj")
    # GDAL leaves a TIFF's .prj to the GIS.
    if crs is None and prj.exists():
        crs = rasterio.CRS.from_wkt(prj.read_text())
    return crs, file.transform, system, [(p.row, p.col, p.x, p.y, p.z) for p in points]


def compare_one(stem: Path, path: str, window: Any) -> None:
    """Checks what texseg read of one image, and where it put its output."""
    with rasterio.open(path) as file, rasterio.open(stem.with_suffix(".tif")) as output:
        assert place(output) == place(file), f"{place(output)} is not {place(file)}"
        values, valid = read(file, window)
        structure = file.tags(ns="IMAGE_STRUCTURE").get("COMPRESSION", file.driver)
    assert (np.fromfile(stem.with_suffix(".valid"), np.uint8).reshape(valid.shape) == valid).all(), "validity"
    error = (np.fromfile(stem.with_suffix(".values")).reshape(values.shape) - values)[:, valid]
    if error.any():
        assert "JPEG" in structure or "WEBP" in structure or "jpeg" in Path(path).name, f"error {abs(error).max()}"
        # Rasterio's libjpeg 9 enlarges halved colour in another way than libjpeg-turbo and we do. Brightness agrees.
        brightness = abs([0.299, 0.587, 0.114] @ error if len(error) == 3 else error)
        figures = (brightness.max(), brightness.mean(), abs(error).mean())
        assert np.less(figures, (10, 0.5, 3)).all(), f"errors {figures}"


def compare(folder: Path) -> None:
    """Checks every case, and lists all that fail."""
    failures = []
    for index, case in enumerate(json.loads((folder / "cases.json").read_text())):
        try:
            compare_one(folder / str(index), case["path"], Window(*case["window"]))
        except (AssertionError, ValueError) as error:
            failures.append(f"{case['path']}: {error}")
    assert not failures, "\n".join(failures)


def check_classes(path: Path, file: Any) -> None:
    """The file's name holds its codes."""
    codes = [int(code) for code in path.stem.split("_")[1:]]
    names = [f"épinette <{code}> &amp; co" for code in codes]
    assert set(np.unique(file.read())) == {*codes, file.nodata} and file.nodata not in codes
    assert file.overviews(1) == [2, 4, 8]
    assert [file.tags(1)[f"CLASS_{code}"] for code in codes] == names
    # Rasterio has no call for these, but a VRT copy shows what GDAL found.
    rasterio.shutil.copy(path, path.with_suffix(".vrt"), driver="VRT")
    copy = ElementTree.parse(path.with_suffix(".vrt"))
    assert [(int(float(row[0].text or "")), row[1].text) for row in copy.iter("Row")] == list(
        zip(codes, names, strict=True)
    )
    if file.dtypes[0] in ("uint8", "uint16"):
        assert [file.colormap(1)[code] for code in codes] == [(40 * index, 200, 7, 255) for index in range(3)]
        categories = [category.text for category in copy.iter("Category")]
        assert [categories[code] for code in codes] == names


def check_floats(path: Path, file: Any) -> None:
    """The first overview is the mean of each 4 x 4 pixels."""
    assert file.descriptions == ("inertia 0°", "a<b &amp; c") and np.isnan(file.nodata)
    means = file.read().reshape(2, file.height // 4, 4, file.width // 4, 4).mean((2, 4))
    with rasterio.open(path, overview_level=0) as overview:
        np.testing.assert_allclose(overview.read(), means, rtol=1e-6)


def outputs(folder: Path) -> None:
    """Checks the rasters that texseg wrote."""
    for path in folder.glob("*.tif"):
        assert cog_validate(path, strict=True, quiet=True) == (True, [], []), path
        with rasterio.open(path) as file:
            assert file.crs.to_epsg() == 32633 and file.tags(ns="IMAGE_STRUCTURE")["LAYOUT"] == "COG"
            (check_classes if path.name.startswith("classes") else check_floats)(path, file)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    {"make": make, "compare": compare, "outputs": outputs}[sys.argv[1]](Path(sys.argv[2]))
