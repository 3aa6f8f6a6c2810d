"""Whole jobs in Chromium, with the mouse and the keys."""

import base64
import contextlib
import io
import json
import re
import shlex
import sqlite3

import geopandas
import numpy as np
import rasterio
from conftest import HEIGHT, TRUTH, WIDTH, scene, texseg, write
from PIL import Image
from playwright.sync_api import expect


def canvas(tab, name):
    """The part of a canvas that the image covers."""
    address = tab.page.evaluate(f"document.getElementById('{name}').toDataURL()")
    pixels = np.array(Image.open(io.BytesIO(base64.b64decode(address.split(",")[1]))))
    top, left = (len(pixels) - HEIGHT + 1) // 2, (pixels.shape[1] - WIDTH + 1) // 2
    return pixels[top : top + HEIGHT, left : left + WIDTH]


def export(tab):
    tab.page.get_by_role("button", name="Export").click()
    tab.page.get_by_text("The model is").wait_for()


def read(path):
    with rasterio.open(path) as raster:
        return raster.read(1)


def accuracy(folder, stem):
    names = {each["code"]: each["name"] for each in json.loads((folder / f"{stem}-model.json").read_text())["classes"]}
    return np.mean(
        np.vectorize(names.get)(read(folder / f"{stem}-map.tif")) == np.array(["forest", "water", "field"])[TRUTH]
    )


def test_from_an_empty_layer_to_the_map_that_the_commands_give(folder, start, open_tab):
    tab = open_tab(start())
    page = tab.page
    expect(page.locator("#hint")).to_contain_text("First name a class")
    assert np.array_equal(canvas(tab, "image-layer")[..., :3], scene().astype(np.uint8).transpose(1, 2, 0))
    tab.add_classes("forest", "water", "field")
    tab.drag("1", (30, 40), (120, 100))
    tab.drag("2", (200, 40), (280, 100))
    tab.wait_until_settled()
    page.keyboard.type("3p")
    for corner in [(350, 30), (450, 30), (440, 120), (350, 120)]:
        page.mouse.click(*tab.on_screen(corner))
    page.keyboard.press("Enter")
    tab.drag("b1", (350, 200), (440, 280))
    tab.drag("2", (30, 200), (120, 280))
    tab.drag("3", (200, 200), (280, 280))
    tab.wait_until_settled()
    expect(page.locator("#accuracy tr")).to_have_count(3)
    shown = canvas(tab, "map-layer")

    export(tab)
    assert accuracy(folder, "ortho") > 0.97
    with rasterio.open(folder / "ortho-map.tif") as raster:
        codes, palette = raster.read(1), raster.colormap(1)
    assert np.array_equal(shown, np.array([palette[code] for code in range(4)])[codes])
    hectares = [float(text) for text in page.locator("#export-body td:last-child").all_inner_texts()]
    assert abs(sum(hectares) - HEIGHT * WIDTH / 4 / 10_000) < 0.03

    model = (folder / "ortho-model.json").read_bytes()
    for command in page.locator("#export-body pre").inner_text().splitlines():
        assert texseg(folder, *shlex.split(command)[1:]).returncode == 0
    assert (folder / "ortho-model.json").read_bytes() == model
    assert np.array_equal(read(folder / "ortho-map.tif"), codes)

    page.keyboard.press("Escape")
    page.get_by_role("button", name="Export").click()
    expect(page.locator("#export-body")).to_contain_text("exists already")
    page.get_by_role("button", name="Replace").click()
    page.get_by_text("The model is").wait_for()


def test_a_job_on_five_bands_of_16_bits_by_keyboard_alone(folder, start, open_tab):
    write(folder / "bands.tif", (40 * scene(5)).astype(np.uint16))
    tab = open_tab(start("bands.tif"))
    page, keys = tab.page, tab.page.keyboard
    expect(page.get_by_label("Name of a new class")).to_be_focused()
    keys.type("forest\nwater\nfield\n")
    keys.press("Escape")
    tab.wait_until_saved()
    # Each arrow moves 120 pixels, from the border of a field square and a forest square.
    for presses in ["ArrowLeft 3 x", "ArrowLeft 2 x", "ArrowUp 1 x", "ArrowRight 2 x", "ArrowRight ArrowRight 3 x"]:
        for key in presses.split():
            keys.press(key)
    tab.wait_until_settled()

    keys.press("n")
    expect(page.locator("#reason")).to_be_visible()
    expect(page.locator("#reason")).to_contain_text(" ")
    keys.press("d")
    tab.wait_until_settled()
    page.get_by_role("button", name="Export").press("Enter")
    page.get_by_text("The model is").wait_for()
    assert accuracy(folder, "bands") > 0.95


def test_bands_are_chosen_and_stretched(folder, start, open_tab):
    write(folder / "bands.tif", (40 * scene(5)).astype(np.uint16))
    tab = open_tab(start("bands.tif"))
    tab.page.get_by_text("Bands and contrast").click()
    tab.page.get_by_label("Red").select_option("Band 5")
    tab.page.wait_for_selector("body[data-image-shown=true]")
    red = canvas(tab, "image-layer")[..., 0]
    assert red.min() == 0 and red.max() == 255 and np.corrcoef(red.ravel(), scene(5)[4].ravel())[0, 1] > 0.99
    tab.page.mouse.move(*tab.on_screen((100.4, 50.4)))
    expect(tab.page.locator("#coordinates")).to_contain_text(re.compile(r"500050\.[12], 4999974\.[78] \(EPSG:32633\)"))
    expect(tab.page.locator("#scale")).to_have_text("50 m")


def test_erasing_and_painting_over_are_undone_and_redone(folder, start, open_tab):
    tab = open_tab(start())
    tab.add_classes("forest", "water")

    def areas():
        tab.wait_until_saved()
        layer = geopandas.read_file(folder / "ortho-labels.gpkg")
        assert layer.is_valid.all()
        return layer.area.groupby(layer["class"]).sum().round(3).to_dict()

    history = [areas()]
    for keys, ends in [("1", [(50, 100), (250, 100)]), ("2", [(100, 50), (100, 150)]), ("e", [(200, 50), (200, 150)])]:
        tab.drag(keys, *ends)
        history.append(areas())
    # The brush is 12 m wide, so each crossing takes about 144 square metres.
    assert np.allclose(-np.diff([areas["forest"] for areas in history[1:]]), 144, rtol=0.05)
    for key, expected in [("Control+z", history[-2::-1]), ("Control+y", history[1:])]:
        for step in expected:
            tab.page.keyboard.press(key)
            assert areas() == step


def test_class_names_stay_text_and_classes_can_be_changed(folder, start, open_tab):
    tab = open_tab(start())
    page, name = tab.page, "<img src=x onerror=alert(1)> \"oak\"; 'DROP' &amp;"
    tab.add_classes(name, "water")
    tab.drag("1", (30, 40), (120, 100))
    tab.drag("2", (200, 40), (280, 100))
    tab.wait_until_settled()
    assert page.locator("#classes .name").all_inner_texts() == [name, "water"] and page.locator("img").count() == 0
    assert list(geopandas.read_file(folder / "ortho-labels.gpkg")["class"]) == [name, "water"]

    tab.add_classes("WATER ")
    expect(page.locator("#error")).to_contain_text("there is a class called WATER already")
    page.get_by_role("button", name="Edit water").click()
    page.get_by_label("Name", exact=True).fill("lake")
    page.get_by_label("Colour").fill("#102030")
    page.get_by_role("button", name="Save").click()
    tab.wait_until_saved()
    texseg(folder, "train", "ortho.tif", "--labels", "ortho-labels.gpkg", "-o", "model.json")
    classes = json.loads((folder / "model.json").read_text())["classes"]
    assert {each["name"]: each["colour"] for each in classes}["lake"] == [16, 32, 48]

    page.get_by_role("button", name="Edit lake").click()
    page.get_by_role("button", name="Remove").click()
    expect(page.locator("#classes .name")).to_have_text([name])
    page.get_by_role("button", name="Undo").click()
    expect(page.locator("#classes .count")).to_have_text(["1", "1"])


def test_two_tabs_see_each_other_and_undo_spares_the_other_tabs_work(folder, start, open_tab):
    server = start()
    first, second = open_tab(server), open_tab(server)
    first.add_classes("forest", "water")
    first.drag("1", (50, 100), (250, 100))
    expect(second.page.locator("#classes .count")).to_have_text(["1", "0"])
    second.page.keyboard.press("Escape")
    second.drag("2", (100, 50), (100, 150))
    expect(first.page.locator("#classes .count")).to_have_text(["1", "1"])
    first.page.keyboard.press("Control+z")
    expect(first.page.locator("#error")).to_contain_text("another tab or program has changed that shape")
    assert len(geopandas.read_file(folder / "ortho-labels.gpkg")) == 2


def test_a_stroke_waits_while_another_program_has_the_file_locked(folder, start, open_tab):
    tab = open_tab(start())
    tab.add_classes("forest")
    with contextlib.closing(sqlite3.connect(folder / "ortho-labels.gpkg")) as database:
        database.execute("BEGIN IMMEDIATE")
        tab.drag("", (30, 40), (120, 100))
        expect(tab.page.locator("#error")).to_contain_text("another program has it locked")
        expect(tab.page.locator("#saving")).to_have_text("Saving…")
    expect(tab.page.locator("#classes .count")).to_have_text(["1"])


def test_the_page_says_when_the_server_has_gone_and_what_is_not_saved(folder, start, open_tab):
    server = start()
    tab = open_tab(server)
    tab.add_classes("forest")
    tab.drag("", (30, 40), (120, 100))
    tab.wait_until_saved()
    server.kill()
    expect(tab.page.locator("#offline")).to_contain_text("texseg has stopped")
    expect(tab.page.locator("#offline")).to_contain_text("All your work is saved")
    tab.drag("", (200, 40), (280, 100))
    expect(tab.page.locator("#saving")).to_have_text("1 change is not saved")
    expect(open_tab(start()).page.locator("#classes .count")).to_have_text(["1"])
