"""Damaged files give an error that names them, or else a result that can be trusted.

DAMAGE_ROUNDS sets how many copies of each file are tried.
"""

import os
import random
import re
import shutil

import pytest
from helpers import SENTENCE, as_openpose, eaf, encode, named, save_landmarks, write_rows, write_squares

import signscribe
from signscribe import SignscribeError
from signscribe.core.errors import ProcessingError
from signscribe.corpus.boxes import read_boxes
from signscribe.recognizer.folder import DESCRIPTION, GRAPH, LANGUAGE, VOCABULARY
from signscribe.training.recipe import load_recipe

ROUNDS = int(os.environ.get("DAMAGE_ROUNDS", 30))
ODD = (
    b"nan",
    b"-1",
    b"1e999",
    b"9" * 30,
    b"0",
    b"null",
    b"[]",
    b'"',
    b"\0",
    b"\n",
    b"<",
    b"../",
    b"\xff\xfe",
    b",",
)
TEXTS = {
    "a.stm": ";; note\na 1 anna 0.0 2.5 A B\na 1 anna 2.5 4 <o,f0> C\nb 1 ben 0 1e9 A\n",
    "a.ctm": "a 1 0.0 0.5 A\na 1 0.5 0.5 B 0.9\nb 1 0 1 A\n",
    "a.json": '{"input": "a.mp4", "glosses": [{"gloss": "A", "start": 0, "end": 1, "confidence": 0.5}]}\n',
    "a.csv": "input,gloss,start,end,confidence\na.mp4,A,0,1,0.5\na.mp4,B,1,2,0.5\n",
    "a.txt": "A B\nC\n",
}


def damaged(data, rng):
    at, length = rng.randrange(len(data)), rng.choice([1, 4, 64, 2048])
    words = list(re.finditer(rb"[\w.]+", data[:20000]))
    match rng.randrange(6):
        case 0:
            return data[:at]
        case 1:
            return data[:at] + data[at + length :]
        case 2:
            return data[:at] + rng.choice([bytes(length), rng.randbytes(length)]) + data[at + length :]
        case 3:  # Headers are where one bit does most harm.
            at = rng.choice([at, at % 1500, len(data) - 1 - at % 1500])
            return data[:at] + bytes([data[at] ^ 1 << rng.randrange(8)]) + data[at + 1 :]
        case 4 if words:
            word = rng.choice(words)
            return data[: word.start()] + rng.choice(ODD) + data[word.end() :]
    return data[: at + length] + data[at:]


def survivors(file, read, rounds=ROUNDS):
    """What `read` gives for the copies that it accepts. Any error but ours fails the test."""
    data, rng, accepted = file.read_bytes(), random.Random(file.name), []
    read()
    for _ in range(rounds):
        file.write_bytes(damaged(data, rng))
        try:
            accepted.append(read())
        except ProcessingError:  # A batch wraps unexpected exceptions in this.
            raise
        except SignscribeError:
            continue
    file.write_bytes(data)
    return accepted


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_a_damaged_video_is_refused_or_read_right(model, frames, tmp_path, name):
    video = encode(tmp_path / name, frames)
    found = survivors(video, lambda: model.transcribe(video), ROUNDS // 10)
    for one in found:
        # A transport stream states no length, so one that stops between frames is a whole, shorter one.
        expected = named(SENTENCE)[: len(one) if name == "a.ts" else None]
        assert one.note or one.glosses == expected


def test_a_picture_that_the_decoder_patches_up_is_reported(model, frames, tmp_path, caplog):
    video = encode(tmp_path / "a.mp4", frames[:30])
    data = video.read_bytes()
    video.write_bytes(data[:2000] + b"\xff" * 64 + data[2064:])
    assert "damaged at 0.0 s" in model.transcribe(video).note
    assert "damaged" not in model.transcribe(video, start=0.5).note
    signscribe.extract(video, tmp_path)
    manifest = write_rows(tmp_path / "corpus.csv", [("path", "glosses"), ("a.mp4", "A")])
    signscribe.evaluate(model, manifest, "train")
    assert caplog.text.count("damaged at 0.0 s") == 2
    assert "damaged at 0.0 s" in str(signscribe.check(manifest).warnings[0])  # From the cache


@pytest.mark.parametrize("name", [DESCRIPTION, VOCABULARY, GRAPH, LANGUAGE])
def test_a_damaged_model_is_refused_or_reads_the_same(model, model_folder, performance, tmp_path, name):
    folder = shutil.copytree(model_folder, tmp_path / "model")
    pose = save_landmarks(tmp_path / "a.pose", performance.landmarks)
    found = survivors(folder / name, lambda: signscribe.load(folder).transcribe(pose).signs, ROUNDS // 3)
    assert set(found) <= {model.transcribe(pose).signs}


@pytest.mark.parametrize("write", [save_landmarks, as_openpose])
def test_a_damaged_pose_file_is_refused_or_gives_finite_signs(model, performance, tmp_path, write):
    write(pose := tmp_path / "a.pose", performance.landmarks[:45])
    signs = [sign for found in survivors(pose, lambda: model.transcribe(pose)) for sign in found]
    assert all(0 <= sign.start < sign.end < 100 and 0 <= sign.confidence <= 1 for sign in signs)


def test_a_damaged_manifest_is_refused_or_has_whole_rows(performance, tmp_path):
    save_landmarks(tmp_path / "a.pose", performance.landmarks)
    (manifest := tmp_path / "corpus.csv").write_text(
        "id,path,glosses,signer,split,start,end,fps,person,protocol\n"
        'x,a.pose,"A B",anna,train,0,2,30,left,plain\ny,a.pose,B,ben,dev,2,4.5,,,\n'
    )
    for corpus in survivors(manifest, lambda: signscribe.check(manifest), 3 * ROUNDS):
        assert corpus.split("train")
        assert all(one.clip.start < one.clip.end and one.clip.path.exists() for one, _ in corpus.examples)


@pytest.mark.parametrize("name", TEXTS)
def test_a_damaged_result_is_refused_or_agrees_with_itself(tmp_path, name):
    (file := tmp_path / name).write_text(TEXTS[name])
    assert not any(report.wer for report in survivors(file, lambda: signscribe.score(file, file)))


def test_a_damaged_elan_file_is_refused_or_gives_rows(tmp_path):
    (tmp_path / "talk.mp4").touch()
    file = eaf(
        tmp_path / "talk.eaf", {"Gloss": [(0, 400, "A"), (400, "x", "B"), ("x", 900, "C"), (5000, 5500, "D")]}
    )
    out = tmp_path / "corpus.csv"
    found = survivors(file, lambda: signscribe.prepare("elan", file, out, overwrite=True), 3 * ROUNDS)
    assert all(prepared.entries for prepared in found)


def test_damaged_boxes_are_refused_or_have_an_area(tmp_path):
    table = write_squares(tmp_path)
    for pictures in survivors(table, lambda: read_boxes(table)):
        assert all(a < c and b < d for picture in pictures for a, b, c, d in picture.boxes)


def test_a_damaged_recipe_is_refused_or_can_train(tmp_path):
    (file := tmp_path / "a.toml").write_text(
        "[features]\nrate = 15.0\n[network]\nwidth = 64\n[training]\nbatch_size = 4\nlearning_rate = 0.01\n"
    )
    for recipe in survivors(file, lambda: load_recipe(file), 3 * ROUNDS):
        assert min(recipe.features.rate, recipe.training.batch_size, recipe.training.learning_rate) > 0
