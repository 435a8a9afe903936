"""The labelling page in a real Chromium, from key presses to a file that `query` reads."""

import csv
import os
import signal
import subprocess
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

NAMES = ["=1+1.png", 'a, "b" & <img src=x>.png', "sub/café #%20.png", "-x.png", "plain.png"]
QUERY = ("query", "photos", "--set=embedding=pixels")


@pytest.fixture
def selected_files(alba, page):
    """Opens a first round in `page`."""
    for i, name in enumerate(NAMES):
        (Path("photos") / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (40, 30), (50 * i, 200 - 40 * i, 90)).save(Path("photos") / name)
    first = alba(*QUERY, "--budget=5", "--classes=cat,dog", "--out=round1")
    page.goto(Path("round1/label.html").resolve().as_uri())
    expect(page.get_by_role("status")).to_have_text("0 of 5 labelled.")
    return first["picks"]


@contextmanager
def suspend_browser_periodically(browser):
    """Pauses the browser's main process most of the time, as a busy machine would."""
    processes = browser.new_browser_cdp_session().send("SystemInfo.getProcessInfo")["processInfo"]
    pid = next(process["id"] for process in processes if process["type"] == "browser")
    stop_event = threading.Event()

    def suspend_and_resume():
        while not stop_event.wait(0.004):
            os.kill(pid, signal.SIGSTOP)
            time.sleep(0.03)
            os.kill(pid, signal.SIGCONT)

    thread = threading.Thread(target=suspend_and_resume)
    thread.start()
    try:
        yield
    finally:
        stop_event.set()
        thread.join()


def test_from_key_presses_to_the_next_round(alba, page, selected_files):
    caption, status = page.locator("#caption"), page.get_by_role("status")
    expect(caption).to_have_text(f"1 of 5: {selected_files[0]}")
    assert page.evaluate("document.getElementById('picture').naturalWidth") > 0

    for key in "1229u":  # 9 is no class, and U takes the last 2 back
        page.keyboard.press(key)
    expect(status).to_have_text("2 of 5 labelled.")
    page.reload()
    expect(status).to_have_text("2 of 5 labelled.")
    expect(caption).to_have_text(f"3 of 5: {selected_files[2]}")
    page.keyboard.press("ArrowRight")
    page.keyboard.press("n")
    page.keyboard.type("=<b>1 un&_%\n")  # its keys are text here, and no commands
    page.keyboard.press("3")
    page.keyboard.press("?")  # changes its mind about the last one
    expect(status).to_have_text("4 of 5 labelled.")
    expect(page.locator("#classes button").last).to_have_text("3=<b>1 un&_%")

    with page.expect_download() as download:
        page.get_by_text("Download labels.csv").click()
    download.value.save_as("labels.csv")
    assert '"=' not in Path("labels.csv").read_text(encoding="utf-8")
    # The download identifies its images by content, without the round or the cache's record of it.
    assert "file,label,content_hash\n" in Path("labels.csv").read_text(encoding="utf-8")
    first_path, second_path = (
        Path("photos") / selected_files[0],
        Path("photos") / selected_files[2],
    )
    first_path.rename("swapped.png")
    second_path.rename(first_path)
    Path("swapped.png").rename(second_path)
    second = alba(*QUERY, "--budget=1", "--labels=labels.csv", "--out=round2")
    assert second["class_counts"] == {"cat": 1, "dog": 1, "=<b>1 un&_%": 1}
    assert second["picks"] == [selected_files[0]]


def test_a_second_tab_keeps_the_labels_of_the_first(page, selected_files):
    other = page.context.new_page()
    other.goto(page.url)
    expect(other.get_by_role("status")).to_have_text("0 of 5 labelled.")
    page.keyboard.type("12")
    expect(other.locator("#caption")).to_have_text(f"3 of 5: {selected_files[2]}")
    other.keyboard.press("1")
    other.close()
    page.reload()
    expect(page.get_by_role("status")).to_have_text("3 of 5 labelled.")


@pytest.mark.usefixtures("selected_files")
def test_opening_the_page_stores_nothing(page):
    assert page.evaluate("localStorage.length") == 0


@pytest.mark.usefixtures("selected_files")
def test_progress_survives_reloads_in_a_busy_browser(page):
    page.keyboard.type("12")
    with suspend_browser_periodically(page.context.browser):
        for _ in range(15):
            page.reload()
            expect(page.get_by_role("status")).to_have_text("2 of 5 labelled.")


CLASSES = [f"{animal} {number}" for animal in ("owl", "élan") for number in range(50)]


@pytest.fixture
def run_pasted(monkeypatch):
    """Runs a command in a shell, with a home directory of the test's own."""
    monkeypatch.setenv("HOME", str(Path("home dir").resolve()))

    def run(command, directory="."):
        return subprocess.check_output(["bash", "-c", command], cwd=directory, text=True)

    return run


@pytest.fixture
def many_classes():
    """Four noisy copies of a pattern for each class, of which labels.csv has the first."""
    rng = np.random.default_rng(0)
    Path("my photos").mkdir()
    for label in range(len(CLASSES)):
        pattern = rng.integers(0, 230, (6, 6, 3))
        for copy in range(4):
            pixels = (pattern + rng.integers(0, 25, pattern.shape)).astype(np.uint8)
            Image.fromarray(pixels).save(f"my photos/{label}-{copy}.png")
    rows = [f"{label}-0.png,{name}\n" for label, name in enumerate(CLASSES)]
    Path("labels.csv").write_text("file,label\n" + "".join(rows))


@pytest.fixture
def second_round(alba, page, many_classes):
    """Opens 30 selected and 4 validation images in `page`."""
    result = alba(
        *("query", "my photos", "--set=embedding=pixels", "--budget=30", "--validation=4"),
        *("--labels=labels.csv", "--classes", ",".join(CLASSES), "--out=it's round2"),
    )
    page.goto(Path("it's round2/label.html").resolve().as_uri())
    expect(page.get_by_role("status")).to_have_text("0 of 34 labelled.")
    return result["picks"] + result["validation_picks"]


def get_true_class(file):
    return CLASSES[int(file.split("-")[0])]


def download_labels(page):
    """Saves the file as a browser would, and returns its rows by file name."""
    with page.expect_download() as download:
        page.get_by_text("Download labels.csv").click()
    path = Path("home dir/Downloads") / download.value.suggested_filename
    download.value.save_as(path)
    return {row["file"]: row for row in csv.DictReader(path.read_text("utf-8-sig").splitlines())}


def get_labels(rows):
    return {file: row["label"] for file, row in rows.items() if row["label"]}


def test_suggestions_and_search_label_only_on_an_action(page, second_round):
    expect(page.locator("#suggestions button")).to_have_count(5)
    page.keyboard.press("Enter")
    page.keyboard.press("ArrowRight")
    assert get_labels(download_labels(page)) == {}
    page.keyboard.press("q")
    page.keyboard.type("/ELAN 4")
    expect(page.locator("#classes button")).to_have_count(12)  # 4, 40 to 49, and a new class
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    page.keyboard.type("/ow")
    page.keyboard.press("Shift+Enter")
    assert get_labels(download_labels(page)) == {
        second_round[1]: get_true_class(second_round[1]),
        second_round[2]: "élan 40",
        second_round[3]: "ow",
    }


def test_validation_images_have_no_suggestions(page, second_round):
    for _ in range(30):
        page.keyboard.press("ArrowRight")
    expect(page.locator("#suggestions")).to_contain_text("Validation image")
    expect(page.locator("#suggestions button")).to_have_count(0)
    page.keyboard.type("qg")
    page.keyboard.press("ArrowRight")
    page.keyboard.type("a\n")
    rows = download_labels(page)
    assert len(get_labels(rows)) == 6
    validation = {file: row["label"] for file, row in rows.items() if row["alba_split"]}
    assert validation == dict.fromkeys(second_round[30:], "")


def test_grid_confirms_the_selected_images_in_one_step(page, second_round):
    status, tiles = page.get_by_role("status"), page.locator("#grid button")
    page.keyboard.type("g\na")
    expect(status).to_have_text("0 of 34 labelled.")
    tiles.first.click()
    page.keyboard.press("Enter")
    expect(status).to_have_text("23 of 34 labelled.")
    labels = get_labels(download_labels(page))
    assert labels == {file: get_true_class(file) for file in labels}
    page.keyboard.press("u")
    expect(status).to_have_text("0 of 34 labelled.")
    tiles.nth(1).click()
    tiles.nth(2).click()
    page.keyboard.type("/owl 7\n")
    assert list(get_labels(download_labels(page)).values()) == 2 * ["owl 7"]


@pytest.mark.usefixtures("second_round")
def test_zoom_enlarges_one_image(page):
    picture = page.locator("#picture")
    width = picture.bounding_box()["width"]
    page.keyboard.press("z")
    assert picture.bounding_box()["width"] == pytest.approx(3 * width)
    page.keyboard.press("ArrowRight")
    assert picture.bounding_box()["width"] == pytest.approx(width)
    page.locator("#viewport").hover()
    page.mouse.wheel(0, -300)
    expect(page.locator("#viewport")).to_have_class("zoomed")


@pytest.mark.usefixtures("second_round")
def test_next_commands_work_when_pasted(page, run_pasted):
    page.keyboard.type("q")
    download_labels(page)
    page.keyboard.type("/$(touch x) 'new'\n")
    expect(page.locator("#command")).to_be_hidden()  # the download is out of date
    for _ in range(30):
        page.keyboard.press("ArrowRight")
    page.keyboard.type("1")
    download_labels(page)
    output = run_pasted(page.locator("#command").input_value(), "home dir")
    assert "Labelled: 102 of 400" in output
    assert "$(touch x) 'new' 1" in output
    assert "from 1 validation image" in output
    assert "it's round4/label.html" in run_pasted(output.splitlines()[-1])


@pytest.mark.usefixtures("many_classes")
def test_audit_page_corrects_a_label(alba, page, run_pasted):
    rows = [f"{label}-{copy}.png,{CLASSES[label]}" for label in range(5) for copy in range(4)]
    rows[0] = f"0-0.png,{CLASSES[1]}"
    Path("labels.csv").write_text("\n".join(["file,label", *rows]))
    alba("audit", "my photos", "--set=embedding=pixels", "--labels=labels.csv", "--out=audit")
    page.goto(Path("audit/label.html").resolve().as_uri())
    expect(page.locator("#caption")).to_have_text("1 of 20: 0-0.png")
    expect(page.locator("#suggestions button").first).to_have_text("KKeep owl 1")
    page.keyboard.type("qk")
    assert len(get_labels(download_labels(page))) == 2
    assert "(owl 0 4, owl 1 4," in run_pasted(page.locator("#command").input_value())
    assert Path("model.safetensors").exists()
