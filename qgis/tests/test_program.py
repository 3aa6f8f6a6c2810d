"""Progress, cancelling and failures."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest
from desk import PROGRAM, Desk, outlines, read, scene, write
from qgis.core import QgsRasterLayer

# A job that has many tiles, so that it can be stopped part of the way through.
SLOWLY = ["--threads", "1", "--memory", "32M", "--device", "cpu"]


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    return write(tmp_path_factory.mktemp("large") / "large.tif", np.tile(scene()[0], (12, 12)))


@pytest.fixture
def choose_program():
    from processing.core.ProcessingConfig import ProcessingConfig

    yield lambda path: ProcessingConfig.setSettingValue("TEXSEG_PROGRAM", str(path))
    ProcessingConfig.setSettingValue("TEXSEG_PROGRAM", "")


def test_a_cancelled_map_has_no_file_and_goes_on_when_run_again(desk, large, model, tmp_path):
    job = {"INPUT": large, "MODEL": model, "EXTRA": " ".join(SLOWLY), "OUTPUT": tmp_path / "map.tif"}
    desk.progressChanged.connect(lambda percent: percent > 10 and desk.stages[-1] == "Segmenting" and desk.cancel())
    assert desk.run("segment", **job) == {}
    assert [path.name for path in tmp_path.iterdir()] == ["map.tif.texseg-part"]
    again, percents = Desk(), []
    again.progressChanged.connect(percents.append)
    assert read(again.run("segment", **job)["OUTPUT"]).shape == (3072, 3072)
    assert len(set(percents)) > 3 and percents[-1] == 100
    assert not (tmp_path / "map.tif.texseg-part").exists()


def test_cancelled_training_leaves_nothing(desk, image, tmp_path):
    desk.progressChanged.connect(lambda _: any(tmp_path.iterdir()) and desk.cancel())
    assert desk.run("train", INPUT=image, LABELS=outlines(), OUTPUT=tmp_path / "model.json") == {}
    assert not any(tmp_path.iterdir())


def test_a_job_stops_when_nothing_reads_its_events(large, model, tmp_path):
    command = [PROGRAM, "--events", "segment", large, "--model", model, "-o", tmp_path / "map.tif", *SLOWLY]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert json.loads(process.stdout.readline())["percent"] == 0
        process.stdout.close()
        assert b"interrupted" in process.stderr.read()
    assert not (tmp_path / "map.tif").exists()


def test_a_missing_program_gets_one_message_and_no_output(desk, image, model, tmp_path, monkeypatch, choose_program):
    job = {"INPUT": image, "MODEL": model, "OUTPUT": tmp_path / "map.tif"}
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "neither in the plug-in nor on the PATH. Choose the program under" in desk.refusal("segment", **job)
    (tmp_path / "gone").touch()
    choose_program(tmp_path / "gone")
    (tmp_path / "gone").unlink()
    assert f"is not at {tmp_path / 'gone'}" in desk.refusal("segment", **job)
    choose_program(model)
    assert "does not start" in desk.refusal("segment", **job)
    assert not any(tmp_path.iterdir())
    choose_program(PROGRAM)
    assert Path(desk.run("segment", **job)["OUTPUT"]).exists()


def test_refusals_name_the_users_layer_and_leave_no_output(desk, image, model, tmp_path):
    job = {"INPUT": image, "LABELS": outlines(), "OUTPUT": tmp_path / "model.json"}
    assert desk.refusal("train", **job, EXTRA="--field kind").startswith("my examples: ")
    assert "--no-such-flag" in desk.refusal("train", **job, EXTRA="--no-such-flag")
    assert "not closed" in desk.refusal("train", **job, EXTRA='--field "kind')
    # Making this layer opens no connection.
    tiles = QgsRasterLayer("type=xyz&url=file:///none/{z}/{x}/{y}.png", "basemap", "wms")
    assert "Export > Save As" in desk.refusal("segment", INPUT=tiles, MODEL=model, OUTPUT=tmp_path / "map.tif")
    assert not any(tmp_path.iterdir())


def test_warnings_reach_the_log(desk, model, tmp_path):
    grey = scene()[0]
    grey[:40] = 0
    desk.run("segment", INPUT=write(tmp_path / "collar.tif", grey), MODEL=model, OUTPUT="TEMPORARY_OUTPUT")
    assert any("--nodata none" in warning for warning in desk.warnings)
