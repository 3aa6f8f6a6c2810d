import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import rasterio
from playwright.sync_api import expect

sys.path.insert(0, str(Path(__file__).parents[2] / "benches"))
from browser import CHROMIUM, PATIENCE_SECONDS, PROGRAM, Server, Tab, chromium

expect.set_options(timeout=1000 * PATIENCE_SECONDS)

GRID = {"crs": "EPSG:32633", "transform": rasterio.Affine(0.5, 0, 500_000, 0, -0.5, 5_000_000)}
# Squares of this side take turns to be forest, water and field, along the rows and down the columns.
SQUARE = 160
HEIGHT, WIDTH = 480, 640
TRUTH = np.add(*np.indices((HEIGHT, WIDTH)) // SQUARE) % 3


def pytest_configure(config):
    # The other one is the table of styles.
    config.addinivalue_line("filterwarnings", "ignore:More than one layer found")


def scene(bands=3):
    random = np.random.default_rng(0)
    means = np.array([[40, 90, 45, 150, 60], [50, 80, 130, 20, 10], [170, 150, 80, 110, 160]])[:, :bands]
    noise = random.normal(0, 1, (bands, HEIGHT, WIDTH)) * np.array([14, 3, 7])[TRUTH]
    return (means[TRUTH].transpose(2, 0, 1) + noise).clip(1, 254)


def write(path, bands, **profile):
    count, height, width = bands.shape
    with rasterio.open(path, "w", "GTiff", width, height, count, dtype=bands.dtype, **{**GRID, **profile}) as raster:
        raster.write(bands)


def texseg(folder, *arguments):
    return subprocess.run([PROGRAM, *map(str, arguments)], cwd=folder, capture_output=True, text=True, timeout=120)


@pytest.fixture
def folder(tmp_path):
    write(tmp_path / "ortho.tif", scene().astype(np.uint8))
    return tmp_path


@pytest.fixture
def start(folder):
    """Starts servers, which end with the test."""
    servers = []

    def start(*arguments):
        servers.append(Server(folder, *(arguments or ["ortho.tif"])))
        return servers[-1]

    yield start
    for server in servers:
        if server.process.returncode is None:
            server.kill()


@pytest.fixture(scope="session")
def browser():
    if not CHROMIUM:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed")
    with chromium() as browser:
        yield browser


@pytest.fixture
def open_tab(browser):
    """Opens tabs, in none of which a script may fail."""
    tabs = []

    def open_tab(server):
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        tabs.append(Tab(page, server, (WIDTH / 2, HEIGHT / 2)).open())
        return tabs[-1]

    yield open_tab
    for tab in tabs:
        tab.page.close()
    assert [error for tab in tabs for error in tab.errors] == []
