"""The server through its HTTP interface: layers, images, kills and guards."""

import contextlib
import http.client
import io
import json
import random
import signal
import sqlite3
import threading
import time
import urllib.error
from urllib.parse import urlsplit

import geopandas
import numpy as np
import pyogrio
import pytest
import rasterio
import rasterio.shutil
import shapely
from conftest import GRID, HEIGHT, WIDTH, scene, texseg, write
from PIL import Image


def box(left, top, right, bottom):
    return shapely.box(*GRID["transform"] @ (left, bottom), *GRID["transform"] @ (right, top))


def paint_two_classes(server, image=0):
    for name, x in [("forest", 40), ("water", 200)]:
        if name not in [each["key"] for each in server.state()["classes"]]:
            server.edit("addClass", name=name)
        server.paint(name, [(x, 40), (x + 80, 100)], image=image)


def export(server):
    server.fetch("export", {"overwrite": False})
    return finished_export(server)


def finished_export(server):
    state = server.state()
    while state["export"]["stage"] in ("training", "mapping", "cancelling"):
        state = server.state(sequence=state["sequence"])
    return state["export"]


def tile(server, step, row=0, col=0):
    png = server.fetch("image", image=0, step=step, row=row, col=col, red=0, green=1, blue=2)
    return np.array(Image.open(io.BytesIO(png)))


def test_a_layer_from_gdal_keeps_its_fields_its_system_and_the_files_other_layers(folder, start):
    path, fields = folder / "survey.gpkg", {"cover": [7, 9], "surveyor": ["Åsa", "Bo"], "height": [1.5, 2.5]}
    plots = geopandas.GeoDataFrame(fields, geometry=[box(20, 20, 140, 60), box(180, 20, 300, 60)], crs=GRID["crs"])
    plots.to_crs(4326).to_file(path, layer="plots")
    plots.boundary.to_file(path, layer="fences")
    server = start("ortho.tif", "--labels", path, "--layer", "plots", "--field", "cover")
    assert np.allclose(np.min(server.state()["shapes"][0]["parts"][0][1][0], axis=0), 20, atol=0.02)

    server.edit("addClass", name="field")
    server.paint("10", [(350, 30), (450, 30), (450, 120), (350, 120)], radius=None)
    erasing = server.edit("erase", stroke={"image": 0, "points": [(80, 0), (80, 100)], "radius": 10})
    layer = geopandas.read_file(path, layer="plots").to_crs(GRID["crs"])
    assert layer[["cover", "surveyor"]].fillna("").values.tolist() == [[7, "Åsa"], [9, "Bo"], [10, ""], [7, "Åsa"]]
    assert np.allclose(layer.area, [500, 1200, 2250, 500], rtol=0.01)
    # A search by area goes through the file's R-tree.
    near_new = geopandas.GeoSeries([box(390, 60, 400, 70)], crs=GRID["crs"])
    assert list(geopandas.read_file(path, layer="plots", bbox=near_new)["cover"]) == [10]
    assert geopandas.read_file(path, layer="fences").geom_equals(plots.boundary).all()

    server.edit("revert", edit=erasing)
    assert geopandas.read_file(path, layer="plots")[:2].equals(plots.to_crs(4326))
    assert export(server)["stage"] == "done"


def test_codes_keep_the_names_from_the_page(folder, start):
    fields, shapes = {"code": [7, 9]}, [box(20, 20, 140, 60), box(180, 20, 300, 60)]
    geopandas.GeoDataFrame(fields, geometry=shapes, crs=GRID["crs"]).to_file(folder / "plots.gpkg")
    labels = ["--labels", "plots.gpkg", "--field", "code"]
    server = start("ortho.tif", *labels)
    assert [each["name"] for each in server.state()["classes"]] == ["7", "9"]
    server.edit("changeClass", name="water", colour=[0, 0, 255], **{"class": "9"})
    server.edit("addClass", name="field")
    server.paint("10", [(350, 30), (450, 30), (450, 120), (350, 120)], radius=None)
    state = server.wait(learning="settled")
    assert state["model"]["classes"] == state["accuracy"]["classes"] == ["7", "9", "10"]

    assert export(server)["stage"] == "done"
    assert texseg(folder, "train", "ortho.tif", *labels, "-o", "model.json").returncode == 0
    exported = json.loads((folder / "ortho-model.json").read_text())
    assert {each["code"]: each["name"] for each in exported["classes"]} == {7: "7", 9: "water", 10: "field"}
    assert exported == json.loads((folder / "model.json").read_text())


def test_edits_by_another_program_are_shown_and_never_overwritten(folder, start):
    server, path = start(), folder / "ortho-labels.gpkg"
    paint_two_classes(server)
    seen = server.revision
    added = geopandas.GeoDataFrame({"class": ["field"]}, geometry=[box(350, 30, 450, 120)], crs=GRID["crs"])
    added.to_file(path, layer="ortho-labels", mode="a", promote_to_multi=True)
    # The page had not seen that shape when this was drawn.
    server.revision = seen
    server.edit("erase", stroke={"image": 0, "points": [(400, 70)], "radius": 30})
    assert geopandas.read_file(path).area.iloc[-1] == 2250
    assert server.wait(learning="settled")["model"]["classes"] == ["field", "forest", "water"]

    stroke = server.paint("water", [(40, 200), (120, 280)])
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        database.execute('ALTER TABLE "ortho-labels" ADD COLUMN remark TEXT')
        database.execute("""UPDATE "ortho-labels" SET remark = 'checked' WHERE fid = 4""")
    with pytest.raises(urllib.error.HTTPError) as refusal:
        server.edit("revert", edit=stroke)
    assert b"has changed that shape" in refusal.value.read()
    assert geopandas.read_file(path)["remark"].iloc[-1] == "checked"


@pytest.mark.parametrize("columns", [{"id": [1, 2], "class": ["", ""]}, {"id": [1, 2], "cover": ["forest", "water"]}])
def test_ids_are_left_alone_and_the_same_command_goes_on_later(folder, start, columns):
    geometry = [box(20, 20, 140, 60), box(180, 20, 300, 60)]
    geopandas.GeoDataFrame(columns, geometry=geometry, crs=GRID["crs"]).to_file(folder / "plots.gpkg")
    server = start("ortho.tif", "--labels", "plots.gpkg")
    paint_two_classes(server)
    server.edit("erase", stroke={"image": 0, "points": [(80, 0), (80, 120)], "radius": 5})
    server.kill()
    assert set(geopandas.read_file(folder / "plots.gpkg")["id"].dropna()) == {1, 2}
    assert [each["name"] for each in start("ortho.tif", "--labels", "plots.gpkg").state()["classes"]] == [
        "forest",
        "water",
    ]


def test_a_layer_with_a_unique_field_is_copied(folder, start):
    plots = geopandas.GeoDataFrame({"cover": ["forest"]}, geometry=[box(20, 20, 140, 60)], crs=GRID["crs"])
    plots.to_file(folder / "plots.gpkg")
    with contextlib.closing(sqlite3.connect(folder / "plots.gpkg")) as database, database:
        database.execute("CREATE UNIQUE INDEX one_each ON plots (cover)")
    paint_two_classes(start("ortho.tif", "--labels", "plots.gpkg"))
    assert [len(geopandas.read_file(folder / name)) for name in ["plots.gpkg", "plots-labels.gpkg"]] == [1, 3]


def test_an_image_on_a_local_grid_has_its_layer_beside_it_and_gets_a_map(folder, start):
    (folder / "site").mkdir()
    write(folder / "site/ortho.tif", scene().astype(np.uint8), crs='LOCAL_CS["Site grid",UNIT["metre",1]]')
    paint_two_classes(start("site/ortho.tif"))
    assert start("site/ortho.tif").wait(learning="settled")["model"] and (folder / "site/ortho-labels.gpkg").exists()


def test_the_last_row_of_a_cog_whose_overview_is_rounded_down_has_a_tile(folder, start):
    write(folder / "tall.tif", np.tile(scene().astype(np.uint8), (1, 3, 1))[:, :1025])
    rasterio.shutil.copy(folder / "tall.tif", folder / "cog.tif", driver="COG", blocksize=256)
    assert tile(start("cog.tif"), 2, row=1).shape == (1, WIDTH // 2, 4)


def paint_until_killed(server, saved):
    with contextlib.suppress(OSError, http.client.HTTPException):
        while True:
            place = (10 + len(saved) % 60 * 10, 10 + len(saved) // 60 % 45 * 10)
            server.paint("1", [place], radius=3)
            saved.append(place)


def test_a_kill_at_any_moment_loses_no_saved_stroke(folder, start):
    chance, saved = random.Random(0), []
    write(folder / "flat.tif", np.ones((1, HEIGHT, WIDTH), np.uint8))
    server = start()
    server.edit("addClass", name="1")
    server.paint("1", [(5, 5)])
    for _ in range(8):
        painter = threading.Thread(target=paint_until_killed, args=(server, saved))
        painter.start()
        time.sleep(chance.uniform(0.05, 0.25))
        server.kill()
        painter.join()
        # Reading comes first here, so that it meets any unfinished transaction.
        read = texseg(folder, "evaluate", "flat.tif", "--labels", "ortho-labels.gpkg")
        assert read.returncode == 0, read.stderr
        drawn = geopandas.read_file(folder / "ortho-labels.gpkg").union_all()
        assert all(drawn.contains(shapely.Point(GRID["transform"] @ place)) for place in saved)
        server = start()
    assert len(saved) >= 8


def test_a_layer_of_another_format_is_copied_and_its_points_can_be_erased(folder, start):
    points = [shapely.Point(GRID["transform"] @ place) for place in [(50, 50), (60, 90), (200, 50)]]
    geopandas.GeoDataFrame({"kind": ["a", "a", "b"]}, geometry=points, crs=GRID["crs"]).to_file(folder / "plots.shp")
    original = (folder / "plots.shp").read_bytes()
    server = start("ortho.tif", "--labels", "plots.shp")
    server.state()
    server.edit("erase", stroke={"image": 0, "points": [(50, 50)], "radius": 5})
    server.paint("b", [(250, 100)])
    layer = geopandas.read_file(folder / "plots-labels.gpkg")
    assert list(layer["kind"]) == ["a", "b", "b"] and list(layer.geom_type) == ["Point", "Point", "MultiPolygon"]
    assert (folder / "plots.shp").read_bytes() == original
    again = texseg(folder, "label", "ortho.tif", "--labels", "plots.shp", "--no-open")
    assert again.returncode == 1 and "--labels plots-labels.gpkg" in again.stderr


def test_photographs_get_a_layer_and_a_map_each(folder, start):
    for name in ["a.png", "b.png"]:
        Image.fromarray(scene().astype(np.uint8).transpose(1, 2, 0)).save(folder / name)
    server = start("a.png", "b.png")
    paint_two_classes(server, image=1)
    assert [len(server.state(image=image)["shapes"]) for image in (0, 1)] == [0, 2]
    assert pyogrio.read_info(folder / "b-labels.gpkg")["total_bounds"][3] < 0, (
        "QGIS shows a photograph below the x axis"
    )
    done = export(server)
    model = (folder / "a-model.json").read_bytes()
    assert len(done["maps"]) == 2 and (folder / "b-map.tif").exists()
    assert texseg(folder, *done["commands"][0].split()[1:]).returncode == 0
    assert (folder / "a-model.json").read_bytes() == model


def test_a_map_learnt_at_a_coarser_size_is_shown_on_the_images_pixels(folder, start):
    server = start("ortho.tif", "--resolution", "1")
    paint_two_classes(server)
    version = server.wait(learning="settled")["model"]["version"]
    query = {
        "image": 0,
        "version": version,
        "top": 0,
        "left": 0,
        "height": HEIGHT,
        "width": WIDTH,
        "confidence": "false",
    }
    shown = [np.frombuffer(server.fetch("map", step=step, **query), np.uint8) for step in (1, 8)]
    assert export(server)["stage"] == "done"
    with rasterio.open(folder / "ortho-map.tif") as raster:
        exported = raster.read(1).repeat(2, axis=0).repeat(2, axis=1) - 1
    assert np.array_equal(shown[0], exported.ravel()) and np.array_equal(shown[1], exported[4::8, 4::8].ravel())


@pytest.mark.parametrize("overviews", ["none", "inside", "beside"])
def test_distant_views_are_averages_with_nodata_left_clear(folder, start, overviews):
    pixels = np.tile(scene().astype(np.uint8), (1, 1, 28))[:, :, :17_003]
    pixels[:, :, :320] = 0
    write(folder / "wide.tif", pixels, nodata=0, tiled=True)
    if overviews != "none":
        with rasterio.Env(TIFF_USE_OVR=overviews == "beside"), rasterio.open(folder / "wide.tif", "r+") as raster:
            raster.build_overviews([2, 4, 8], rasterio.enums.Resampling.average)
    server = start("wide.tif")
    assert overviews == "none" or server.state()["overviews"] == 100
    server.wait(overviews=100)
    for step in (4, 32):
        shown = tile(server, step)
        means = pixels[:, :, : 512 * step].reshape(3, -1, step, 512, step).mean(axis=(2, 4)).transpose(1, 2, 0)
        assert np.array_equal(shown[..., 3] == 255, means[..., 0] > 0)
        assert np.abs(shown[..., :3] - means).mean() < 1.5


def test_a_cancelled_export_leaves_no_file(folder, start):
    server = start()
    paint_two_classes(server)
    before = sorted(folder.iterdir())
    server.fetch("export", {"overwrite": False})
    server.fetch("export", method="DELETE")
    assert finished_export(server)["stage"] == "cancelled" and sorted(folder.iterdir()) == before
    assert export(server)["stage"] == "done"


def test_it_ends_cleanly_on_ctrl_c(start):
    server = start()
    paint_two_classes(server)
    server.process.send_signal(signal.SIGINT)
    assert server.process.wait(60) == 0


def test_only_its_own_page_is_answered(start):
    address = urlsplit(start().url)
    token = address.path

    def status(path, body=None, **headers):
        with contextlib.closing(http.client.HTTPConnection(address.netloc)) as connection:
            connection.request("POST" if body else "GET", path, body, {"Content-Type": "application/json", **headers})
            return connection.getresponse().status

    assert address.hostname == "127.0.0.1" and len(token) >= 34
    assert status(token) == status(token, Host="localhost:8765", Origin="http://localhost:8765") == 200
    assert {status(path) for path in ["/", "/main.js", "/api/job", f"/{'0' * 32}/api/job", token[:-2] + "/"]} == {403}
    assert status(token, Host="example.org") == status(token, Host="localhost.example.org") == 403
    assert status(token, Origin="http://example.org") == status(token, Origin="null") == 403
    assert {status(token + name) for name in ["ortho.tif", "..%2Fortho.tif", "../Cargo.toml"]} == {404}
    assert status(f"{token}api/edit?image=0&revision=0", b" " * ((2 << 20) + 1)) == 413


def test_requests_that_make_no_sense_are_refused_in_words(start):
    server = start()
    paint_two_classes(server)
    strokes = [([], 5), ([(1e300, 0)], 5), ([(5, 5)], -1), ([(5, 5), (9, 9)], None), ([(-99, -99)], 5)]
    requests = [lambda stroke=stroke: server.paint("water", *stroke) for stroke in strokes]
    requests += [lambda: server.paint("lava", [(5, 5)]), lambda: server.paint("water", [(5, 5)], image=3)]
    requests += [lambda: tile(server, 0), lambda: tile(server, 1, row=2**60), lambda: server.edit("addClass", name=" ")]
    for request in requests:
        with pytest.raises(urllib.error.HTTPError) as refusal:
            request()
        assert refusal.value.code == 422 and len(refusal.value.read()) > 10
    assert len(json.loads(server.fetch("state", image=0, revision=0))["shapes"]) == 2


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["missing.tif"], "missing.tif"),
        (["ortho.tif", "--labels", "ortho.tif"], "not in a raster"),
        (["ortho.tif", "--labels", "new.shp"], "must end in .gpkg"),
        (["ortho.tif", "--labels", "nowhere/new.gpkg"], "folder does not exist"),
    ],
)
def test_bad_input_is_refused_and_leaves_no_file(folder, arguments, cause):
    result = texseg(folder, "label", *arguments, "--no-open")
    assert (
        result.returncode != 0 and cause in result.stderr and [path.name for path in folder.iterdir()] == ["ortho.tif"]
    )
