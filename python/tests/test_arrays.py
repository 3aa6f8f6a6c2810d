import os
import pickle
import re
import signal
import threading
from pathlib import Path

import geopandas
import numpy as np
import pytest
import rasterio
import shapely
import texseg
from conftest import command, read, scene, write


def test_paths_and_arrays_of_any_layout_give_the_commands_pixels(job):
    model, path, expected = job
    image = read(path)
    layouts = [image, image[None], np.asfortranarray(image), image[::-1].copy()[::-1], np.repeat(image, 2, 1)[:, ::2]]
    for array in layouts:
        np.testing.assert_array_equal(model.segment(array, nodata=0), expected)
    np.testing.assert_array_equal(model.segment(path), expected)
    with rasterio.open(path) as raster:
        masked = model.segment(raster.read(masked=True))
    np.testing.assert_array_equal(masked.filled(), expected)
    np.testing.assert_array_equal(masked.mask, image == 0)


def test_training_gives_the_commands_model(tmp_path, model):
    image, labels = (
        write(tmp_path / name, band) for name, band in zip(["i.tif", "l.tif"], scene(200, 300, 1), strict=True)
    )
    command("train", image, "--labels", labels, "-o", tmp_path / "command.json")
    texseg.train(image, labels).save(tmp_path / "python.json")
    assert (tmp_path / "python.json").read_text() == (tmp_path / "command.json").read_text()
    other = scene(300, 300, 5)[0]
    for same in (texseg.Model.load(tmp_path / "command.json"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(same.probabilities(other), model.probabilities(other))


def test_a_geodataframe_in_another_system_labels_and_scores(tmp_path):
    image = write(tmp_path / "image.tif", scene(200, 300, 1)[0])
    boxes = [shapely.box(500_004 + 48 * index, 4_999_956, 500_044 + 48 * index, 4_999_996) for index in range(3)]
    frame = geopandas.GeoDataFrame({"cover": ["rows", "vines", "heath"]}, geometry=boxes, crs=32633).to_crs(4326)
    model = texseg.train(image, frame, field="cover")
    assert [own.name for own in model.classes] == ["heath", "rows", "vines"]
    areas = model.segment(image, tmp_path / "map.tif", confidence=tmp_path / "sure.tif")
    assert sum(own["hectares"] for own in areas["classes"]) == pytest.approx(1.5, rel=0.01)
    assert texseg.evaluate(tmp_path / "map.tif", frame, field="cover")["accuracy"] > 0.99
    np.testing.assert_array_equal(read(tmp_path / "sure.tif"), model.confidence(image))


def test_large_codes_and_foreign_byte_order():
    image, labels = scene(200, 300, 1)
    image, labels = image.astype(">u2"), labels.astype(np.int64) * 1000
    model = texseg.train(image, labels)
    classes = model.segment(image)
    assert classes.dtype == np.uint16
    assert texseg.evaluate(classes, labels, model=model)["accuracy"] == pytest.approx((classes == labels).mean())
    assert (classes == labels).mean() > 0.95


def test_features_are_the_commands(tmp_path):
    image = scene(100, 130, 3)[0]
    flags = ["--window", "7", "--set", "energy,entropy", "--distances", "1,2", "--average"]
    command("features", write(tmp_path / "image.tif", image), "-o", tmp_path / "features.tif", *flags)
    keywords = {"window": 7, "set": ["energy", "entropy"], "distances": (1, 2), "average": True}
    np.testing.assert_array_equal(texseg.features(image, **keywords), read(tmp_path / "features.tif"))
    with rasterio.open(tmp_path / "features.tif") as raster:
        assert texseg.feature_names(**keywords) == list(raster.descriptions)


def test_faults_raise_ordinary_exceptions(tmp_path, model):
    image = scene(50, 50, 1)[0]
    model.save(tmp_path / "model.json")
    member = '<SimpleSource><SourceFilename relativeToVRT="1">gone.tif</SourceFilename></SimpleSource>'
    band = f"<VRTRasterBand>{member}</VRTRasterBand>"
    (tmp_path / "mosaic.vrt").write_text(f'<VRTDataset rasterXSize="9" rasterYSize="9">{band}</VRTDataset>')
    for exception, words, call in [
        (FileNotFoundError, "missing.tif", lambda: model.segment(tmp_path / "missing.tif")),
        (ValueError, "3 bands", lambda: model.segment(np.stack([image] * 3))),
        (ValueError, "bands come first", lambda: model.segment(np.stack([image] * 3, -1))),
        (ValueError, "2 to 255", lambda: texseg.features(image, window=9999)),
        (ValueError, "already exists", lambda: model.save(tmp_path / "model.json")),
        (ValueError, "give labels", lambda: texseg.train(image)),
        (ValueError, "^window= must be", lambda: texseg.features(image, window=1)),
        (ValueError, "add overwrite=True", lambda: model.save(tmp_path / "model.json")),
        (ValueError, '^window="wide": ', lambda: texseg.features(image, window="wide")),
        (ValueError, "^smooth=.*median:N", lambda: model.segment(image, smooth="blur")),
        (ValueError, "end its name in .tif", lambda: model.segment(image, tmp_path / "map.png")),
        (FileNotFoundError, "mosaic.vrt: .*gone.tif", lambda: model.segment(tmp_path / "mosaic.vrt")),
        (TypeError, "windw", lambda: texseg.features(image, windw=9)),
        (TypeError, "complex", lambda: texseg.features(image.astype(complex))),
    ]:
        with pytest.raises(exception, match=words) as raised:
            call()
        assert "--" not in str(raised.value)


def test_keywords_take_numpy_values_ranges_and_single_numbers():
    expected = texseg.feature_names(set="energy,entropy", distances=[1, 2], window=9)
    assert texseg.feature_names(set=("energy", "entropy"), distances=range(1, 3), window=np.int64(9)) == expected
    assert texseg.feature_names(set=["energy", "entropy"], distances=np.array([1, 2]), memory=2**28) == expected
    assert len(texseg.feature_names(set="energy", distances=2, pooled=np.True_, memory="1G", step=None)) == 1


def test_ctrl_c_stops_a_job_that_leaves_other_threads_running(tmp_path):
    endless = np.broadcast_to(scene(1, 20_000, 1)[0], (20_000, 20_000))
    model = texseg.train(*scene(200, 300, 1), preset="classic", classifier="bayes")
    # A shell's background jobs start with the signal ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # The timer's thread can only run while the job does not hold the GIL.
    threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        model.segment(endless, tmp_path / "map.tif", device="cpu")
    assert not (tmp_path / "map.tif").exists()


def test_the_examples_in_the_docs_run(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/python.md").read_text()
    command("demo", tmp_path)
    monkeypatch.chdir(tmp_path)
    names = {}
    for example in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(example, names)
    assert names["scores"]["accuracy"] > 0.95
    np.testing.assert_array_equal(read("lazy.tif"), names["classes"])
    np.testing.assert_array_equal(read("survey.vrt"), names["classes"])


def test_saved_progress_is_recognised_whatever_the_order_of_keywords():
    orders = [{"window": 9, "step": 2}, {"step": 2, "band": None, "window": 9}]
    assert len({texseg._keywords.split(keywords, texseg._keywords.Features) for keywords in orders}) == 1


def test_labels_in_several_files_for_one_image_are_refused():
    with pytest.raises(ValueError, match="one file for each image"):
        texseg.train([np.zeros((9, 9), np.uint8)], [["a.tif", "b.tif"]])


def test_check_points_give_areas_and_outlines_a_background(tmp_path):
    path = write(tmp_path / "map.tif", scene(200, 300, 1)[1])
    drawn = texseg.sample(path, tmp_path / "checks.gpkg", per_class=5)
    assert [own["points"] for own in drawn["classes"]] == [5, 5, 5]
    points = geopandas.read_file(tmp_path / "checks.gpkg")
    with rasterio.open(path) as raster:
        points["class"] = [value[0] for value in raster.sample(points.get_coordinates().to_numpy())]
    areas = texseg.evaluate(path, points.to_crs(4979), areas=True)["areas"]
    assert [own["hectares"] for own in areas] == pytest.approx([own["pixels"] / 4e4 for own in drawn["classes"]], 1e-3)
    assert texseg.evaluate(path, points[points["class"] < 3], background=3)["pixels"] == 200 * 300


def test_a_collar_is_nodata_in_a_file_and_in_an_array_unless_it_is_kept(tmp_path, model):
    image = np.maximum(scene(200, 300, 2)[0], 1)
    image[:20] = 0
    for own in (image, write(tmp_path / "collar.tif", image)):
        with pytest.warns(UserWarning, match='nodata="none"'):
            np.testing.assert_array_equal(model.segment(own) == model.nodata, image == 0)
        assert (model.segment(own, nodata="none") != model.nodata).all()


def test_paths_stack_as_the_bands_of_one_image(tmp_path):
    (first, labels), second = scene(200, 300, 1), scene(200, 300, 1)[0][::-1].astype(np.float32)
    paths = [write(tmp_path / "photo.tif", first), write(tmp_path / "heights.tif", second)]
    model = texseg.train(paths, labels, stack=True)
    np.testing.assert_array_equal(model.segment(paths, stack=True), model.segment(np.stack([first, second])))
    with pytest.raises(ValueError, match="stack=True"):
        model.segment(paths)


def test_polygons_come_from_a_file_an_array_or_segmenting(tmp_path, model):
    image = write(tmp_path / "image.tif", scene(200, 300, 2)[0])
    model.segment(image, tmp_path / "map.tif")
    summary = texseg.polygons(tmp_path / "map.tif", tmp_path / "apart.gpkg", min_area="20m2", simplify=1)
    model.segment(image, tmp_path / "direct.gpkg", min_area="20m2", simplify=1)
    apart, direct = (geopandas.read_file(tmp_path / name, layer=0) for name in ("apart.gpkg", "direct.gpkg"))
    assert apart.equals(direct) and len(apart) == summary["polygons"] and apart.hectares.min() > 0.001
    classes = model.segment(read(image))
    unplaced = texseg.polygons(classes, tmp_path / "plain.geojson", model=model)["classes"]
    assert [(own["pixels"], own["hectares"]) for own in unplaced] == [((classes == n).sum(), None) for n in (1, 2, 3)]
    with pytest.raises(ValueError, match='min_area="50px"'):
        texseg.polygons(classes, tmp_path / "none.gpkg", min_area="1ha")
    with pytest.raises(ValueError, match="need an output"):
        model.segment(image, min_area="1ha")
