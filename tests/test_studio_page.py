"""The studio's page, in headless Chromium."""

import json
import re
import shutil

import numpy as np
import pytest
from helpers import RENAMED, named, tiers_of
from playwright.sync_api import expect
from studio_helpers import browsing, serving, write_camera

from signscribe.core import points
from signscribe.corpus.manifest import read_manifest
from signscribe.demo.drawing import pictures
from signscribe.demo.motion import SIGNERS, perform
from signscribe.features.kinds import LandmarkFeatures
from signscribe.media import write_video

expect.set_options(timeout=60_000)
MARKUP = "<img/src=x/onerror=alert(1)>"
SMALL_RECIPE = "[network]\nwidth = 48\nblocks = 2\n[training]\nsteps = 300\nbatch_size = 8\n"


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def test_from_an_empty_workspace_to_an_export(tmp_path):
    camera, signer, signs = tmp_path / "camera.mjpeg", SIGNERS["amber"], ["DEMI", "HUPA", "FONA"]
    workspace, sentence = tmp_path / "workspace", ["FONA", "DEMI", "HUPA"]
    with serving(workspace) as served, browsing(camera) as (page, faults):
        (workspace / "recipe.toml").write_text(SMALL_RECIPE)
        page.goto(served.printed)
        expect(button(page, "Try the demo")).to_be_visible()
        page.get_by_role("link", name="Record my signs").click()
        page.get_by_label("Your signs").fill("\n".join(named(signs)))
        button(page, "Add").click()
        page.locator("#pace").select_option("Long")
        for seed, sign in enumerate(signs):
            write_camera(camera, perform([sign], signer, seed, rest=4))
            button(page, RENAMED[sign]).click()
            button(page, "Record this one").click()
            expect(page.locator("#count")).to_have_text(re.compile("[123]"))
            expect(page.locator("#record-status")).to_have_text(re.compile(f"Saved.*{RENAMED[sign]}"))
            assert page.evaluate("""() => {
                const canvas = document.querySelector("#record-stage canvas");
                const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
                return data.some(Boolean);
            }""")
            page.get_by_role("link", name="Train", exact=True).click()
            page.go_back()
        expect(page.locator("#prompts .doubt")).to_have_text(["2 more"] * 3)
        expect(page.locator("#record-stage video")).to_have_css("transform", "matrix(-1, 0, 0, 1, 0, 0)")
        rows = read_manifest(workspace / "corpus.csv").samples
        assert [row.glosses for row in rows] == [(gloss,) for gloss in named(signs)]
        # DEMI raises the right hand, which a mirrored recording would show as the left.
        heights = LandmarkFeatures().measure(rows[0].clip).values[..., 1]
        assert np.nanmin(heights[:, points.RIGHT_HAND]) < np.nanmin(heights[:, points.LEFT_HAND]) - 50

        page.get_by_role("link", name="Train", exact=True).click()
        button(page, "Train").click()
        expect(page.locator("#curves circle").first).to_be_visible(timeout=200_000)
        page.reload()
        expect(button(page, "Cancel")).to_be_visible()
        expect(page.locator("#train-status")).to_contain_text("Done", timeout=300_000)
        expect(page.locator("#verdict")).to_contain_text("not tested")

        performance = perform(sentence, signer, 9, rest=5)
        write_camera(camera, performance)
        page.get_by_role("link", name="Try it live").click()
        button(page, "Start").click()
        expect(page.locator("#captions .provisional").first).to_be_visible()
        expect(page.locator("#said p").first.locator(".final")).to_have_text(named(sentence))
        button(page, "Stop").click()

        write_video(video := tmp_path / "my talk.mp4", pictures(perform(sentence, signer, 10)), 30)
        page.get_by_role("link", name="Review", exact=True).click()
        with page.expect_file_chooser() as chooser:
            button(page, "Choose a video").click()
        chooser.value.set_files(video)
        blocks = page.locator(".block")
        expect(blocks).to_have_text(named(sentence))
        page.keyboard.press("ArrowRight")
        expect(page.locator("#player-caption")).to_have_text(RENAMED["DEMI"])
        page.keyboard.press("1")
        expect(blocks.nth(1)).to_have_text(re.compile("|".join(named(["FONA", "HUPA"]))))
        page.keyboard.press("Control+z")
        expect(blocks).to_have_text(named(sentence))
        page.keyboard.press("Enter")
        page.keyboard.type(f"{MARKUP}\n")
        with page.expect_download() as download:
            button(page, "ELAN").click()
        corrected = [RENAMED["FONA"], MARKUP, RENAMED["HUPA"]]
        assert download.value.suggested_filename == "my talk.eaf"
        assert [text for *_, text in tiers_of(download.value.path())["signscribe-glosses"]] == corrected
        button(page, "Add as an example").click()
        expect(page.locator("#added")).to_contain_text("Added")
        assert read_manifest(workspace / "corpus.csv").samples[-1].glosses == tuple(corrected)
        assert (faults, page.locator("img").count()) == ([], 0)


@pytest.fixture
def workspace(tmp_path, video):
    (folder := tmp_path / "workspace" / "videos").mkdir(parents=True)
    shutil.copy(video, folder / "<img src=x>.mp4")
    return folder.parent


def test_boundaries_move_by_key_and_mouse_among_5000_glosses(workspace, tmp_path):
    name = "videos/<img src=x>.mp4"
    signs = [
        {"gloss": f"G{n}", "start": n, "end": n + 1, "confidence": 0.3 if n == 4000 else 1}
        for n in range(5000)
    ]
    review = {"signs": signs, "seconds": 5000, "video_bytes": (workspace / name).stat().st_size}
    (file := workspace / "reviews" / f"{name}.json").parent.mkdir(parents=True)
    file.write_text(json.dumps(review))

    def saved():
        expect(page.locator("#saved")).to_have_text("✓ Saved")
        return [(sign["gloss"], sign["start"], sign["end"]) for sign in json.loads(file.read_text())["signs"]]

    with serving(workspace) as served, browsing(tmp_path / "none") as (page, faults):
        page.goto(served.get_page_url("review"))
        button(page, name).click()
        expect(page.locator(".block").first).to_have_text("G0")
        assert page.locator(".block").count() < 20
        for key in "llk":
            page.keyboard.press(key)
        assert saved()[:2] == [("G0", 0, 1.04), ("G1", 1.08, 2)]
        page.locator(".block").nth(2).click()
        grip = page.locator("[aria-selected=true] [data-edge=start]").bounding_box()
        page.mouse.move(x := grip["x"] + 6, y := grip["y"] + 20)
        page.mouse.down()
        page.mouse.move(x - 75, y, steps=5)
        page.mouse.up()
        assert saved()[1:3] == [("G1", 1.08, 1.5), ("G2", 1.5, 3)]
        button(page, "Undo").click()
        assert saved()[1:3] == [("G1", 1.08, 2), ("G2", 2, 3)]
        page.locator("#timeline").focus()
        for key in ("n", "Escape", "Enter", "x"):
            page.keyboard.press(key)
        expect(page.locator("#saved")).to_have_text("Press Enter to save")
        page.keyboard.press("Escape")
        page.keyboard.press("d")
        expect(page.locator("#gloss")).to_have_value("G4000")
        page.keyboard.press("Delete")
        assert [gloss for gloss, *_ in saved()[3999:4001]] == ["G3999", "G4001"]

        served.process.kill()
        page.keyboard.press("Delete")
        expect(page.locator("#saved")).to_contain_text("Not saved")
        assert len(json.loads(file.read_text())["signs"]) == 4999
        with serving(workspace, "--port", served.url.rpartition(":")[2]) as restarted:
            expect(page.locator("#saved")).to_contain_text("needs the studio's token")
            page.evaluate(
                "token => localStorage.setItem('token', token)", restarted.token
            )  # As a new tab does.
            assert len(saved()) == 4998
        assert (faults, page.locator("img").count()) == ([], 0)


def test_a_denied_camera_a_bad_file_and_the_api_page(workspace, tmp_path):
    write_camera(camera := tmp_path / "camera.mjpeg", perform([], SIGNERS["amber"], 0))
    with serving(workspace) as served, browsing(camera, allowed=False) as (page, faults):
        page.goto(served.get_page_url("record"))
        button(page, "Turn on the camera").press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("allow the camera")
        with page.expect_file_chooser() as chooser:
            button(page, "Choose videos").click()
        chooser.value.set_files({"name": "notes.mp4", "mimeType": "video/mp4", "buffer": b"my notes"})
        expect(page.get_by_role("alert")).to_contain_text(re.compile("notes.mp4 .* Choose a video file"))
        page.get_by_label("Glosses of").fill(f"{MARKUP} רוצה קפה")
        page.keyboard.press("Enter")
        expect(page.locator("#takes .words")).to_have_text(f"{MARKUP} רוצה קפה")
        places = [span.bounding_box()["x"] for span in page.locator("#takes .words span").all()]
        assert places == sorted(places, reverse=True)
        assert page.locator("img").count() == 0
        page.goto(f"{served.url}/docs")
        expect(page.locator('[data-path="/api/transcribe"]')).to_be_visible()
        expect(button(page, "Authorize")).to_be_visible()
        assert faults == []
