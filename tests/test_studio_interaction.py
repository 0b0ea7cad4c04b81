"""Editing in the Record and Review views, in one headless Chromium with one server."""

import json
import shutil
from urllib.parse import quote

import numpy as np
import pytest
from playwright.sync_api import expect
from studio_helpers import browsing, jpeg, serving

from signscribe.corpus.manifest import read_manifest
from signscribe.media import write_video

pytestmark = pytest.mark.xdist_group("interaction")
expect.set_options(timeout=60_000)
VIDEO_SECONDS = 25
PIXELS_PER_SECOND = 150
# Every video counts as showing hands, and the system's MIME table is as wrong as a Windows registry can be.
SERVER_SETUP = """
import mimetypes
from signscribe.studio import examples
examples.CachedClip.features = lambda _: None
examples.LandmarkFeatures.absence = lambda *_: ""
for suffix in (".html", ".js", ".css", ".png", ".mp4"):
    mimetypes.add_type("text/plain", suffix)
"""
FAST_TIMERS = """{
  const setRealTimeout = setTimeout;
  window.setTimeout = (callback, delay) => setRealTimeout(callback, delay / (delay > 1000 ? 6 : 20));
}"""


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("workspace"), before=SERVER_SETUP) as served:
        yield served


@pytest.fixture(scope="module")
def media_directory(tmp_path_factory):
    directory, image = tmp_path_factory.mktemp("media"), np.full((48, 64, 3), 90, np.uint8)
    write_video(directory / "video.mp4", [image] * VIDEO_SECONDS * 5, 5)
    (directory / "camera.mjpeg").write_bytes(jpeg(image) * 10)
    return directory


@pytest.fixture(scope="module")
def browser_page(media_directory):
    with browsing(media_directory / "camera.mjpeg") as (page, faults):
        page.add_init_script(FAST_TIMERS)
        page.route_web_socket("**/api/track*", lambda _: None)
        yield page, faults


@pytest.fixture
def page(browser_page, served, media_directory):
    """A blank page, and a workspace that has only videos/a.mp4 and videos/b.mp4."""
    page, faults = browser_page
    for path in served.workspace.glob("[!.]*"):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    (served.workspace / "videos").mkdir()
    for name in ("a.mp4", "b.mp4"):
        shutil.copy(media_directory / "video.mp4", served.workspace / "videos" / name)
    yield page
    page.unroute_all()
    page.goto("about:blank")
    assert faults == []


def click_button(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


def accept_next_dialog(page):
    """Return a list that receives the dialog's message."""
    messages = []
    page.once("dialog", lambda dialog: (messages.append(dialog.message), dialog.accept()))
    return messages


def read_samples(served):
    return read_manifest(served.workspace / "corpus.csv").samples


def write_review(served, spans):
    signs = [{"gloss": f"G{index}", "start": start, "end": end} for index, (start, end) in enumerate(spans)]
    video_bytes = (served.workspace / "videos/a.mp4").stat().st_size
    (path := served.workspace / "reviews/videos/a.mp4.json").parent.mkdir(parents=True)
    path.write_text(json.dumps({"signs": signs, "seconds": VIDEO_SECONDS, "video_bytes": video_bytes}))
    return path


def open_review(page, served, spans):
    write_review(served, spans)
    page.goto(served.get_page_url(f"review/{quote('videos/a.mp4', safe='')}"))
    page.wait_for_function("() => document.getElementById('player').readyState > 1")


def read_saved_signs(page, served):
    expect(page.locator("#saved")).to_have_text("✓ Saved")
    signs = served.api.get("review?video=videos/a.mp4").json()["signs"]
    return {sign["gloss"]: (sign["start"], sign["end"]) for sign in signs}


def seek_with_player(page, seconds):
    page.locator("#player").evaluate(
        "(player, time) => new Promise((done) => { player.onseeked = done; player.currentTime = time; })",
        seconds,
    )


def test_static_files_have_explicit_media_types(page, served):
    expected_types = {
        "/": "text/html",
        "/main.js": "text/javascript",
        "/style.css": "text/css",
        "/static-offline-docs/swagger-ui-bundle.js": "text/javascript",
        "/static-offline-docs/swagger-ui.css": "text/css",
        "/static-offline-docs/favicon.png": "image/png",
        "/api/videos/play?video=videos/a.mp4": "video/mp4",
    }
    types = {path: served.api.get(served.url + path).headers["content-type"] for path in expected_types}
    assert {path: value.partition(";")[0] for path, value in types.items()} == expected_types


def test_token_leaves_the_address_and_is_in_no_cookie(page, served):
    page.goto(served.get_page_url("record"))
    expect(page.locator("#unlabelled li")).to_have_count(2)
    assert (page.url, page.context.cookies()) == (f"{served.url}/#record", [])
    page.evaluate("localStorage.clear()")
    page.reload()
    expect(page.get_by_role("alert")).to_contain_text("needs the studio's token")


def test_finishing_a_request_keeps_the_caret_and_text_being_typed(page, served):
    held_routes = []
    page.route("**/api/corpus/*", lambda route: held_routes.append(route))
    page.goto(served.get_page_url("record"))

    def release_request():
        while not held_routes:
            page.wait_for_timeout(10)
        held_routes.pop().continue_()

    page.get_by_label("Glosses of videos/a.mp4").press_sequentially("CRN\n")
    page.get_by_label("Glosses of videos/b.mp4").press_sequentially("ZEL")
    release_request()
    expect(page.locator("#takes li")).to_have_count(1)
    page.keyboard.type("ENA\n")
    release_request()
    expect(page.locator("#takes li")).to_have_count(2)
    assert [sample.glosses for sample in read_samples(served)] == [("CRN",), ("ZELENA",)]

    page.get_by_label("Your signs").fill("ONE")
    click_button(page.locator("#prompt-form"), "Add")
    page.get_by_label("Your signs").focus()
    page.keyboard.type("\nTW")
    release_request()
    expect(page.locator("#prompts li")).to_have_count(1)
    page.keyboard.type("O")
    expect(page.get_by_label("Your signs")).to_have_value("\nTWO")


def test_retake_after_a_failed_retake_discards_both_earlier_takes(page, served):
    served.api.put("corpus/prompts", json=["A"])
    page.goto(served.get_page_url("record"))
    status = page.locator("#record-status")
    click_button(page, "Record this one")
    expect(status).to_contain_text("Saved")
    (first_take,) = read_samples(served)
    page.route(
        "**/corpus/examples*", lambda route: route.fulfill(status=422, json={"detail": "No hands"}), times=1
    )
    click_button(page, "Retake")
    expect(status).to_contain_text("was not added")
    assert read_samples(served) == [first_take]
    click_button(page, "Retake")
    expect(status).to_contain_text("Saved")
    assert [sample.clip.path.stem for sample in read_samples(served)] == ["A-3"]
    assert sorted(path.stem for path in served.workspace.glob("removed/videos/*")) == ["A", "A-2"]


def test_removing_a_prompt_keeps_those_added_by_another_client(page, served):
    served.api.put("corpus/prompts", json=["ONE", "TWO"])
    page.goto(served.get_page_url("record"))
    expect(page.locator("#prompts li")).to_have_count(2)
    served.api.patch("corpus/prompts", json={"add": ["THREE"]}).raise_for_status()
    click_button(page, "Take ONE off the list")
    expect(page.locator("#prompts .words")).to_have_text(["TWO", "THREE"])


def test_page_asks_before_converting_the_manifest(page, served):
    glosses = "MĄŻ DZIĘKUJĘ PROSZĘ ŻÓŁTY CZEŚĆ"
    (served.workspace / "corpus.csv").write_text(f"path,glosses\nvideos/a.mp4,{glosses}\n", "cp1250")
    page.goto(served.get_page_url("record"))
    messages = accept_next_dialog(page)
    page.get_by_label("Glosses of videos/b.mp4").press_sequentially("ДОМ\n")
    expect(page.locator("#takes .words")).to_have_text(["ДОМ", glosses])
    assert glosses in messages[0] and "Convert the file to UTF-8" in messages[0]


def test_removing_an_example_keeps_its_video_and_corrections(page, served):
    review_path = write_review(served, [(1, 2)])
    (served.workspace / "corpus.csv").write_text("path,glosses\nvideos/a.mp4,G0\n")
    page.goto(served.get_page_url("record"))
    accept_next_dialog(page)
    click_button(page.locator("#takes"), "Remove")
    expect(page.locator("#takes li")).to_have_count(0)
    assert review_path.exists() and (served.workspace / "videos/a.mp4").exists()
    messages = accept_next_dialog(page)
    click_button(page.locator("#unlabelled li", has_text="a.mp4"), "Remove")
    expect(page.locator("#unlabelled li")).to_have_count(1)
    assert "corrections" in messages[0] and not review_path.exists()


def test_dragging_in_the_right_tenth_does_not_scroll_the_timeline(page, served):
    open_review(page, served, [(1, 2), (7, 7.6)])
    timeline = page.locator("#timeline")
    grip = page.locator("#sign-1 [data-edge=end]").bounding_box()
    assert grip["x"] > timeline.bounding_box()["x"] + 0.9 * timeline.bounding_box()["width"]
    page.mouse.move(x := grip["x"] + 6, y := grip["y"] + 20)
    page.mouse.down()
    page.mouse.move(x + 0.2 * PIXELS_PER_SECOND, y, steps=5)
    page.mouse.up()
    assert read_saved_signs(page, served) == {"G0": (1, 2), "G1": (7, 7.8)}
    assert timeline.evaluate("element => element.scrollLeft") == 0


def test_seeking_while_paused_moves_the_selection(page, served):
    open_review(page, served, [(1, 2), (12, 13), (13, 14), (24, 25)])
    seek_with_player(page, 12.5)
    page.keyboard.press("Delete")
    assert list(read_saved_signs(page, served)) == ["G0", "G2", "G3"]
    seek_with_player(page, 24.5)
    page.keyboard.type("\nLAST\n")
    assert list(read_saved_signs(page, served)) == ["G0", "G2", "LAST"]

    seek_with_player(page, 5)
    expect(page.locator("#sign-state")).to_have_text("No gloss is selected.")
    page.keyboard.press("Delete")
    page.keyboard.press("ArrowLeft")
    expect(page.locator("#gloss")).to_have_value("G0")
    assert list(read_saved_signs(page, served)) == ["G0", "G2", "LAST"]


def test_undo_in_the_signer_field_undoes_only_its_text(page, served):
    open_review(page, served, [(1, 2)])
    page.keyboard.type("\nEDITED\n")
    (signer_field := page.locator("#review-signer")).press_sequentially("A")
    page.keyboard.press("ControlOrMeta+z")
    expect(signer_field).to_have_value("")
    assert list(read_saved_signs(page, served)) == ["EDITED"]


def test_added_sentence_covers_only_its_own_glosses(page, served):
    open_review(page, served, [(2, 3), (3, 4)])
    click_button(page, "Add as an example")
    expect(page.locator("#added")).to_contain_text("Added")
    (sample,) = read_samples(served)
    assert (sample.glosses, sample.clip.start, sample.clip.end) == (("G0", "G1"), 1.75, 4.25)


def test_failed_run_shows_its_error_and_its_own_curve(page, served):
    history = [{"step": 100, "ctc": 3, "wer": 100}, {"step": 200, "ctc": 3}]
    run = {"state": "failed", "error": "Training learned nothing.", "history": history, "warnings": []}
    page.route("**/api/training*", lambda route: route.fulfill(json=run))
    page.goto(served.get_page_url("train"))
    expect(page.locator("#train-status.bad")).to_have_text("Training learned nothing.")
    expect(page.locator("#curves circle")).to_have_count(3)
    expect(page.locator("#curves").get_by_text("step 200")).to_have_count(2)
