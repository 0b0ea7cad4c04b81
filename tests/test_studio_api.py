"""The studio's server: recognition, the workspace's files, and training."""

import json
import shutil
import time
from contextlib import ExitStack
from dataclasses import asdict

import numpy as np
import pytest
from helpers import QUICK, SENTENCE, command, encode, named, write_pose_corpus
from hypothesis import given
from hypothesis import strategies as st
from studio_helpers import ask, frame_message, serving

import signscribe
from signscribe.corpus.manifest import read_manifest
from signscribe.demo.drawing import pictures
from signscribe.demo.motion import SIGNERS, perform
from signscribe.media.opening import inspect_video
from signscribe.studio import limits
from signscribe.studio.workspace import file_stem


@pytest.fixture(scope="module")
def recognising(tmp_path_factory, model_folder):
    shutil.copytree(model_folder, (workspace := tmp_path_factory.mktemp("workspace")) / "model")
    with serving(workspace) as served:
        yield served


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("workspace")) as served:
        yield served


@pytest.fixture
def served(server):
    """With an empty workspace."""
    for path in server.workspace.glob("[!.]*"):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    return server


def test_transcription_is_the_librarys_and_keeps_nothing(recognising, model, video):
    answer = recognising.anonymous_api.post("transcribe?name=a.mp4", content=video.read_bytes()).json()
    assert answer == {"input": "a.mp4", "glosses": list(map(asdict, model.transcribe(video)))}
    assert not list(recognising.workspace.rglob("a.mp4"))


def test_region_limits_where_the_signer_is_found(recognising, frames, tmp_path):
    image = np.pad(frames[0], [(0, 0), (0, frames[0].shape[1]), (0, 0)])
    for route in ("stream", "track"):
        for region, expects_landmarks in (("0,0,0.5,1", True), ("0.5,0,0.5,1", False)):
            with recognising.socket(f"{route}?region={region}") as socket:
                socket.recv()
                assert any(ask(socket, frame_message(0, image))["landmarks"]) == expects_landmarks
    with recognising.socket("stream?region=1,2") as socket:
        assert "LEFT,TOP,WIDTH,HEIGHT" in json.loads(socket.recv())["detail"]
    encode(path := tmp_path / "short.mp4", frames[:3])
    response = recognising.api.post("transcribe?region=9000,0,50,50", content=path.read_bytes())
    assert "region 9000,0,50,50 covers less than" in response.json()["detail"]


def test_four_streams_stay_apart(recognising):
    sentences = [SENTENCE[n:] + SENTENCE[:n] for n in range(4)]
    films = [list(pictures(perform(one[:2], SIGNERS["fern"], 5, rate=15))) for one in sentences]
    heard = [[] for _ in sentences]
    with ExitStack() as stack:
        sockets = [stack.enter_context(recognising.socket()) for _ in sentences]
        assert [json.loads(socket.recv())["rate"] for socket in sockets] == [15] * 4
        for number in range(max(map(len, films))):
            for socket, film in zip(sockets, films, strict=True):
                socket.send(frame_message(number / 15, film[min(number, len(film) - 1)]))
            for socket, signs in zip(sockets, heard, strict=True):
                signs += json.loads(socket.recv())["final"]
        for socket, signs in zip(sockets, heard, strict=True):
            signs += ask(socket, {"finish": True})["final"]
    assert [[sign["gloss"] for sign in signs] for signs in heard] == [named(one[:2]) for one in sentences]


@pytest.mark.parametrize("bad", [b"short", bytes(7) + b"\x41no picture", {"time": 0, "landmarks": []}, [1]])
def test_a_bad_message_ends_a_stream_and_keeps_its_glosses(recognising, performance, bad):
    with recognising.socket() as socket:
        socket.recv()
        for number, frame in enumerate(performance.landmarks[::2]):
            ask(socket, {"time": number / 15 + 131_060, "landmarks": frame.tolist()})
        last = ask(socket, bad)
    assert last["detail"] and [sign["gloss"] for sign in last["final"]] == named(SENTENCE)


def test_a_review_offers_other_glosses_and_is_never_overwritten_blindly(recognising, video):
    query = {"video": recognising.upload(video).json()["video"]}
    review, api = recognising.review(**query), recognising.api
    assert [sign["gloss"] for sign in review["signs"]] == named(SENTENCE)
    assert all(len({sign["gloss"], *sign["alternatives"]}) == 4 for sign in review["signs"])
    assert "mistake" in api.get("models").json()[0]["verdict"]

    def put(signs):
        return api.put(
            "review", params=query, json={"revision": review["revision"], "signs": signs}
        ).status_code

    assert put(review["signs"][::-1]) == put([review["signs"][0] | {"gloss": "A B"}]) == 422
    assert put(review["signs"][:1]) == put(review["signs"][:1]) == 200
    assert put(review["signs"][:2]) == 409
    assert api.get("review/export", params=query | {"format": "vtt"}).text.count("-->") == 1
    assert len(recognising.review(**query)["signs"]) == 4
    assert len(json.loads(next(recognising.workspace.glob("removed/**/*.json")).read_text())["signs"]) == 1


def test_examples_are_added_corrected_and_removed_in_the_users_own_table(served, video):
    name, manifest = served.upload(video, "a.mp4").json()["video"], served.workspace / "corpus.csv"
    assert served.upload(video, "a.mp4").json()["video"] == "videos/a-2.mp4"
    mine = 'My signs\r\nPath;Glosses;Split;Notes\r\n\r\nvideos/a-2.mp4;OLD;test;"two\nlines"\r\n'
    manifest.write_bytes(mine.encode())

    def add(**example):
        return served.api.post("corpus/examples", json=example)

    add(video=name, glosses="=Ä  B", signer="me", end=2).raise_for_status()
    assert manifest.read_bytes().decode("utf-8-sig") == (
        mine.replace("Notes", "Notes;signer;end") + 'videos/a.mp4;" =Ä B";;;me;"2,000"\r\n'
    )
    assert add(video=name, glosses="C", start=1.2, end=4).status_code == 409
    assert "“OLD”" in add(video="videos/a-2.mp4", glosses="NEW").json()["detail"]
    corpus = add(video="videos/a-2.mp4", glosses="NEW", replace=True).json()
    samples = read_manifest(manifest).samples
    assert [(one.glosses, one.split) for one in samples] == [(("NEW",), "test"), (("=Ä", "B"), "train")]
    assert "two\nlines" in manifest.read_text(encoding="utf-8")

    assert served.api.delete("videos", params={"video": name}).status_code == 409
    row = {"row": corpus["rows"][1]["row"], "revision": corpus["revision"]}
    assert [served.api.delete("corpus/examples", params=row).status_code for _ in range(2)] == [200, 409]
    served.api.delete("videos", params={"video": name}).raise_for_status()
    assert (served.workspace / "removed" / name).read_bytes() == video.read_bytes()
    assert served.api.get("videos").json() == ["videos/a-2.mp4"]
    assert all(text in (served.workspace / "removed/rows.txt").read_text("utf-8") for text in ("OLD", "=Ä B"))


def test_a_faulty_manifest_loses_nothing(served, video):
    name, manifest = served.upload(video).json()["video"], served.workspace / "corpus.csv"
    served.api.put("corpus/prompts", json=["ONE"])
    for text, status in (("no header", 422), (f"path,glosses,split\n{name},A,trian\n", 409)):
        manifest.write_text(text)
        corpus = served.api.get("corpus").json()
        assert (corpus["prompts"], len(corpus["problems"])) == (["ONE"], 1)
        assert served.api.post("corpus/examples", json={"video": name, "glosses": "B"}).status_code == status
        assert manifest.read_text() == text


def test_a_take_without_hands_is_no_example(served, frames, tmp_path):
    encode(path := tmp_path / "wall.mp4", [frames[0] * 0 + 90] * 10)
    answer = served.api.post(
        "corpus/examples", json={"video": served.upload(path).json()["video"], "glosses": "A"}
    )
    assert "No hands" in answer.json()["detail"] and not (served.workspace / "corpus.csv").exists()


def test_any_video_can_be_played(served, frames, tmp_path):
    encode(old := tmp_path / "old.avi", frames[:30], codec="mpeg4")
    name = served.upload(old).json()["video"]
    assert served.review(name)["signs"] == []
    (copy := tmp_path / "copy").write_bytes(served.api.get("videos/play", params={"video": name}).content)
    assert (served.workspace / name).read_bytes() == old.read_bytes()
    assert inspect_video(copy) == (pytest.approx(1, abs=0.05), True)


def test_streams_past_the_limit_are_refused(served):
    with ExitStack() as stack:
        for _ in range(limits.STREAMS):
            assert "rate" in stack.enter_context(served.socket("track")).recv()
        with served.socket("track") as extra:
            assert f"{limits.STREAMS} streams" in json.loads(extra.recv())["detail"]


def test_training_is_cancelled_killed_and_continued(tmp_path):
    workspace = write_pose_corpus(tmp_path / "workspace", sentences=3).parent
    settings = QUICK | {"training.steps": 160}
    (workspace / "recipe.toml").write_text("".join(f"{key} = {value}\n" for key, value in settings.items()))
    with serving(workspace) as served:
        assert "another studio" in command("serve", workspace, "--port", 0).stderr
        assert [served.api.post("training").status_code for _ in range(2)] == [202, 409]
        served.api.delete("training")
        assert served.until("training", lambda run: run["state"] != "running")["state"] == "cancelled"
        served.api.post("training")
        served.until("training", lambda run: len(run["history"]) > 1)
    with serving(workspace) as served:
        time.sleep(1)
        assert served.api.get("training").json()["state"] == "unfinished"
        served.api.post("training")
        assert served.until("training", lambda run: run["stage"] == "Training")["history"]
        assert served.until("training", lambda run: run["state"] != "running")["model"] == "models/model-1"
    assert signscribe.load(workspace / "models/model-1").vocabulary.glosses
    assert [path.name for path in workspace.glob("models/[!.]*")] == ["model-1"]


@given(st.text())
def test_any_text_gives_one_visible_file_name(text):
    stem = file_stem(text)
    assert stem[0] not in ".-" and not set(stem) & set('/\\:\0\n"') and len(stem.encode()) < 220
