"""Starts QGIS without a screen, and loads the plug-in as QGIS does. Run these tests with the Python that QGIS uses."""

import os
import sys
from pathlib import Path

import pytest
from desk import PROGRAM, Desk, outlines, scene, write
from qgis.core import QgsApplication, QgsProject

from qgis import utils

APPLICATION = pytest.StashKey[QgsApplication]()
STATUS = pytest.StashKey[int]()


def pytest_sessionfinish(session, exitstatus):
    session.config.stash[STATUS] = int(exitstatus)


@pytest.hookimpl(trylast=True)
def pytest_unconfigure(config):
    """Ends the process at once, since QGIS crashes if Python happens to destroy a layer after the application."""
    if APPLICATION in config.stash:
        sys.stdout.flush()
        os._exit(config.stash.get(STATUS, 1))


@pytest.fixture(scope="session", autouse=True)
def application(tmp_path_factory, pytestconfig):
    os.environ["QT_QPA_PLATFORM"] = "offscreen"
    application = QgsApplication([], True, str(tmp_path_factory.mktemp("profile")))
    pytestconfig.stash[APPLICATION] = application
    application.initQgis()
    utils.plugin_paths = [str(Path(application.pkgDataPath(), "python", "plugins")), str(Path(__file__).parents[1])]
    sys.path += utils.plugin_paths
    from processing.core.Processing import Processing

    Processing.initialize()
    utils.updateAvailablePlugins()
    assert utils.loadPlugin("texseg_qgis") and utils.startProcessingPlugin("texseg_qgis")
    programs = tmp_path_factory.mktemp("bin")
    (programs / "texseg").symlink_to(PROGRAM)
    os.environ["PATH"] = f"{programs}{os.pathsep}{os.environ['PATH']}"
    yield
    assert utils.unloadPlugin("texseg_qgis")
    assert application.processingRegistry().providerById("texseg") is None


@pytest.fixture(scope="session")
def image(tmp_path_factory):
    return write(tmp_path_factory.mktemp("scene") / "ortho.tif", scene()[0])


@pytest.fixture(scope="session")
def model(application, image):
    return Desk().run("train", INPUT=image, LABELS=outlines(), OUTPUT=Path(image).with_name("model.json"))["OUTPUT"]


@pytest.fixture(scope="session")
def classes(image, model):
    return Desk().run("segment", INPUT=image, MODEL=model, OUTPUT=Path(image).with_name("classes.tif"))["OUTPUT"]


@pytest.fixture
def desk():
    yield Desk()
    QgsProject.instance().clear()
