"""Open rasterio datasets and xarray Datasets as images."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import rasterio
import rasterio.shutil
import rioxarray
import texseg
import xarray as xr
from conftest import GRID, QUICK, read, scene, write
from rasterio.vrt import WarpedVRT

pytestmark = pytest.mark.filterwarnings("ignore:.*collar", "ignore:.*lying on nodata")

TEXTURE = {"set": "energy", "window": 5, "quantize": "linear", "range": (0, 255)}


@pytest.fixture
def local(tmp_path):
    """A TIFF with a black collar that it does not declare."""
    image = scene(700, 600, 2)[0]
    image[:90] = 0
    return write(tmp_path / "local.tif", image)


@pytest.fixture
def server(tmp_path):
    """The URL of the test's folder. The server is a process, because rasterio holds the GIL during some requests."""
    arguments = [sys.executable, Path(__file__).with_name("range_server.py")]
    with subprocess.Popen(arguments, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as process:
        with rasterio.Env(GDAL_DISABLE_READDIR_ON_OPEN="EMPTY_DIR"), pytest.MonkeyPatch.context() as patch:
            patch.setenv("no_proxy", "127.0.0.1")
            yield f"http://127.0.0.1:{process.stdout.readline().strip()}"
        process.terminate()


def test_jpeg_2000_and_a_remote_cog_give_the_map_of_a_local_tiff(quick_model, local, server, tmp_path):
    rasterio.shutil.copy(local, tmp_path / "image.jp2", driver="JP2OpenJPEG", reversible=True, quality=100)
    rasterio.shutil.copy(local, tmp_path / "cog.tif", driver="COG", blocksize=256)
    areas = quick_model.segment(local, tmp_path / "local_map.tif")
    assert areas["unclassified"] == 90 * 600
    for source in (tmp_path / "image.jp2", f"{server}/cog.tif"):
        with rasterio.open(source) as dataset:
            assert quick_model.segment(dataset, tmp_path / "map.tif", overwrite=True) == areas
            np.testing.assert_array_equal(texseg.features(dataset, **TEXTURE), texseg.features(local, **TEXTURE))
        np.testing.assert_array_equal(read(tmp_path / "map.tif"), read(tmp_path / "local_map.tif"))
        with rasterio.open(tmp_path / "map.tif") as written:
            assert (written.crs, written.transform) == (GRID["crs"], GRID["transform"])
    with pytest.raises(ValueError, match=r"rasterio\.open"):
        quick_model.segment(f"{server}/cog.tif")


def test_a_dataset_is_read_a_window_at_a_time(quick_model, tmp_path):
    windows = []

    class Watched(rasterio.io.DatasetReader):
        def read(self, *arguments, **keywords):
            windows.append(keywords["window"])
            return super().read(*arguments, **keywords)

    path = write(tmp_path / "large.tif", np.tile(scene(200, 300, 1)[0], (15, 10)), tiled=True)
    with Watched(path) as dataset:
        part = quick_model.segment(dataset, region=(500_000, 4_999_950, 500_050, 5_000_000))
    assert part.shape == (100, 100)
    assert 0 < sum(window.width * window.height for window in windows) < 3000 * 3000 / 4


def test_training_on_datasets_gives_the_model_of_their_files(tmp_path):
    paths = [write(tmp_path / name, band) for name, band in zip(("a.tif", "b.tif"), scene(200, 300, 1), strict=True)]
    with rasterio.open(paths[0]) as image, rasterio.open(paths[1]) as labels:
        assert texseg.train(image, labels, **QUICK)._native.json() == texseg.train(*paths, **QUICK)._native.json()


@pytest.mark.parametrize("invalid", ["alpha", "nodata", "mask"])
def test_a_warped_or_masked_view_is_invalid_where_gdal_says(quick_model, invalid, tmp_path):
    path = write(tmp_path / "image.tif", scene(200, 300, 2)[0])
    if invalid == "mask":
        with rasterio.open(path, "r+") as dataset:
            dataset.write_mask(np.tri(200, 300, dtype=bool))
    warp = {"crs": "EPSG:32632", **({"add_alpha": True} if invalid == "alpha" else {"nodata": 1})}
    with rasterio.open(path) as source, source if invalid == "mask" else WarpedVRT(source, **warp) as view:
        classes, is_valid = quick_model.segment(view), view.dataset_mask() > 0
        with pytest.raises(ValueError, match="is the input"):
            quick_model.segment(view, path, overwrite=True)
    assert not is_valid.all()
    np.testing.assert_array_equal(classes != quick_model.nodata, is_valid)


def test_a_dataset_that_cannot_be_read_gives_its_cause_and_no_map(quick_model, tmp_path):
    path = write(tmp_path / "cut.tif", scene(700, 600, 2)[0], tiled=True, compress="deflate")
    path.write_bytes(path.read_bytes()[:150_000])
    with rasterio.open(path) as dataset, pytest.raises(OSError, match=r"cut\.tif.*failed"):
        quick_model.segment(dataset, tmp_path / "map.tif")
    assert not (tmp_path / "map.tif").exists()
    with pytest.raises(ValueError, match="closed"):
        quick_model.segment(dataset)


@pytest.mark.parametrize(("dtype", "nodata"), [("float32", -9999), ("int16", -9999), ("uint16", 0), ("uint8", 255)])
def test_every_form_of_a_stack_of_mixed_types_gives_one_map(dtype, nodata, tmp_path):
    grey, classes = scene(200, 300, 1)
    heights = (scene(200, 300, 5)[0] // 2).astype(dtype)
    grey[150:160, 100:130], heights[30:50, 40:90] = 1, nodata
    paths = [write(tmp_path / "grey.tif", grey, nodata=1), write(tmp_path / "heights.tif", heights, nodata=nodata)]
    model = texseg.train(paths, classes, stack=True, band=2, **QUICK)
    expected = model.segment(paths, stack=True)
    assert (expected == model.nodata).sum() == 10 * 30 + 20 * 50

    with rasterio.open(paths[0]) as first, rasterio.open(paths[1]) as second:
        np.testing.assert_array_equal(model.segment([second, first], stack=True), expected)
    for chunks in (None, 128):
        variables = xr.Dataset({path.stem: rioxarray.open_rasterio(path, chunks=chunks) for path in paths[::-1]})
        result = model.segment(variables)
        assert (result.chunks is None) == (chunks is None)
        assert (result.rio.crs, result.rio.transform()) == (GRID["crs"], GRID["transform"])
        np.testing.assert_array_equal(result, expected)
    trained = texseg.train(variables[["grey", "heights"]], classes, band=2, **QUICK)
    np.testing.assert_array_equal(trained.segment(paths, stack=True), expected)
    with pytest.raises(ValueError, match="heights"):
        model.segment(variables.rename(heights="slope"))


def test_a_vrt_of_mixed_types_is_its_stack_as_a_path_and_as_a_dataset(tmp_path):
    grey, classes = scene(200, 300, 1)
    heights = (scene(200, 300, 5)[0] / 7).astype(np.float32)
    heights[30:50, 40:90] = -9999
    paths = [write(tmp_path / "grey.tif", grey), write(tmp_path / "heights.tif", heights, nodata=-9999)]
    bands = "".join(
        f'<VRTRasterBand dataType="{kind}" band="{number}">{nodata}<SimpleSource><SourceFilename>{path}'
        "</SourceFilename><SourceBand>1</SourceBand></SimpleSource></VRTRasterBand>"
        for number, kind, path, nodata in [
            (1, "Byte", paths[0], ""),
            (2, "Float32", paths[1], "<NoDataValue>-9999</NoDataValue>"),
        ]
    )
    grid = f"<SRS>{GRID['crs']}</SRS><GeoTransform>{', '.join(map(str, GRID['transform'].to_gdal()))}</GeoTransform>"
    (tmp_path / "both.vrt").write_text(f'<VRTDataset rasterXSize="300" rasterYSize="200">{grid}{bands}</VRTDataset>')
    model = texseg.train(tmp_path / "both.vrt", classes, band=2, **QUICK)
    expected = model.segment(paths, stack=True)
    assert (expected == model.nodata).sum() == 20 * 50
    np.testing.assert_array_equal(model.segment(tmp_path / "both.vrt"), expected)
    with rasterio.open(tmp_path / "both.vrt") as dataset:
        np.testing.assert_array_equal(model.segment(dataset), expected)


def test_variables_on_another_grid_are_refused(quick_model):
    variables = xr.Dataset({"fine": (("y", "x"), np.zeros((8, 8))), "coarse": (("y20", "x20"), np.zeros((4, 4)))})
    with pytest.raises(ValueError, match="'coarse' has the dimensions"):
        quick_model.segment(variables)
