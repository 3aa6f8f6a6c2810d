import json
import os
import signal
import subprocess
import sys

import numpy as np
import pytest
import rasterio
from conftest import GRID, read, scene, write
from distributed import Client, WorkerPlugin
from rio_cogeo.cogeo import cog_validate
from texseg import cluster


def two_workers():
    return Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)


@pytest.fixture(scope="module")
def client():
    with two_workers() as client:
        yield client


def run(image, output, *flags):
    arguments = [image, "--model", image.with_name("model.json"), "-o", output, "--piece", "256", "--json", *flags]
    return subprocess.run([sys.executable, "-m", "texseg.cluster", *arguments], capture_output=True, text=True)


def test_two_workers_write_a_vrt_and_a_rerun_does_only_what_is_missing(job, client, tmp_path):
    (_, image, expected), output = job, tmp_path / "survey.vrt"
    scheduler = ["--scheduler", client.scheduler.address]
    assert json.loads(run(image, output, *scheduler).stdout)["written"] == 12
    (tmp_path / "survey.vrt.pieces/256_512.tif").unlink()
    assert json.loads(run(image, output, *scheduler).stdout)["written"] == 1
    np.testing.assert_array_equal(read(output), expected)
    with rasterio.open(output) as raster:
        assert (raster.crs, raster.transform, raster.nodata) == (GRID["crs"], GRID["transform"], 255)
    changed = run(image, output, *scheduler, "--smooth", "none")
    assert changed.returncode == 1 and "--overwrite" in changed.stderr
    np.testing.assert_array_equal(read(output), expected)


def test_without_a_scheduler_it_writes_one_cog(job, tmp_path):
    _, image, expected = job
    assert run(image, tmp_path / "survey.tif").returncode == 0
    np.testing.assert_array_equal(read(tmp_path / "survey.tif"), expected)
    assert cog_validate(tmp_path / "survey.tif")[0]
    assert not (tmp_path / "survey.tif.pieces").exists()
    assert "never replaced" in run(image, image, "--overwrite").stderr


def test_a_killed_worker_changes_nothing(job, tmp_path):
    model, image, expected = job
    mark = tmp_path / "killed"

    class KillOnce(WorkerPlugin):
        def transition(self, key, start, finish, **_):
            if "write_piece" in str(key) and finish == "memory" and not mark.exists():
                mark.touch()
                os.kill(os.getpid(), signal.SIGKILL)

    # It has a cluster of its own, since the scheduler may still list the dead worker when the job ends.
    with two_workers() as client:
        client.register_plugin(KillOnce())
        cluster.segment(client, image, model, tmp_path / "survey.tif", piece=256)
    assert mark.exists()
    np.testing.assert_array_equal(read(tmp_path / "survey.tif"), expected)


def test_a_vrt_is_refused_where_it_would_lose_control_points(model, client, tmp_path):
    points = [rasterio.control.GroundControlPoint(*place, *place) for place in ((0, 0), (0, 9), (9, 0))]
    image = write(tmp_path / "image.tif", np.zeros((9, 9), np.uint8), transform=None, gcps=points)
    with pytest.raises(ValueError, match="control points"):
        cluster.segment(client, image, model, tmp_path / "map.vrt")


def test_pieces_are_counted_unless_quiet(model, client, tmp_path, capsys):
    image = write(tmp_path / "image.tif", np.zeros((9, 300), np.uint8))
    for quiet in (False, True):
        cluster.segment(client, image, model, tmp_path / "map.tif", piece=256, overwrite=True, quiet=quiet)
        assert ("2 of 2 pieces" in capsys.readouterr().err) != quiet


@pytest.mark.parametrize("name", ["map.vrt", "map.tif"])
def test_the_old_map_stays_whole_until_its_replacement_is(model, client, tmp_path, name):
    image, output = write(tmp_path / "image.tif", scene(300, 600, 1)[0]), tmp_path / name
    cluster.segment(client, image, model, output, piece=256)
    old = read(output)
    other = write(tmp_path / "other.tif", scene(300, 600, 1)[0][:, ::-1], tiled=True, compress="deflate")
    damaged = tmp_path / "damaged.tif"
    damaged.write_bytes(other.read_bytes()[:-2000] + b"\xaa" * 2000)
    with pytest.raises(ValueError, match=r"damaged\.tif"):
        cluster.segment(client, damaged, model, output, piece=256, overwrite=True)
    np.testing.assert_array_equal(read(output), old)
    with pytest.raises(ValueError, match="overwrite=True"):
        cluster.segment(client, damaged, model, output, piece=256)
    cluster.segment(client, other, model, output, piece=256, overwrite=True)
    np.testing.assert_array_equal(read(output), model.segment(other))
    assert len(list(tmp_path.glob("*.pieces/*.tif"))) == (6 if name == "map.vrt" else 0)


def test_a_vrt_states_the_images_system_by_its_code(model, client, tmp_path):
    image = write(tmp_path / "image.tif", scene(64, 64, 1)[0], crs="EPSG:5514")
    cluster.segment(client, image, model, tmp_path / "map.vrt")
    with rasterio.open(tmp_path / "map.vrt") as ours, rasterio.open(image) as theirs:
        assert ours.crs.to_wkt() == theirs.crs.to_wkt()
    with pytest.raises(ValueError, match=r"end its name in \.tif"):
        cluster.segment(client, image, model, tmp_path / "map.gpkg")
    assert not list(tmp_path.glob("map.gpkg*"))
