"""The commands, each in a process of its own."""

import json
import os
import shutil
from importlib import metadata

import pytest
from helpers import OFFLINE, QUICK, SENTENCE, command, encode, named, read_rows, save_landmarks, write_rows
from typer.testing import CliRunner

from signscribe import Transcript
from signscribe.cli.commands import app
from signscribe.cli.transcribing import destination
from signscribe.delivery.saving import Format

WITHOUT_TORCH = "import sys; sys.modules['torch'] = None"
ASCII = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
SETTINGS = [argument for key, value in QUICK.items() for argument in ("--set", f"{key}={value}")]


@pytest.fixture
def pose(performance, tmp_path):
    return save_landmarks(tmp_path / "ünï.pose", performance.landmarks)


def test_help_loads_no_heavy_library():
    block = "import sys; sys.modules.update(dict.fromkeys(['torch', 'numpy', 'av', 'cv2', 'openvino']))"
    result = command("--help", before=block)
    assert result.returncode == 0
    assert "transcribe" in result.stdout


def test_version_is_the_installed_version():
    result = CliRunner().invoke(app, ["--version"])
    assert (result.exit_code, result.stdout) == (0, f"signscribe {metadata.version('signscribe')}\n")


def test_transcribing_needs_no_torch_and_training_says_what_to_install(
    model_folder, video, small_corpus, tmp_path
):
    result = command("transcribe", model_folder, video, before=WITHOUT_TORCH)
    name, *lines = result.stdout.splitlines()
    assert (result.returncode, result.stderr, name) == (0, "", str(video))
    assert [line.split()[3] for line in lines] == named(SENTENCE)
    result = command("train", small_corpus, "--out", tmp_path / "model", before=WITHOUT_TORCH)
    assert result.returncode == 1
    assert 'pip install ".[train]"' in result.stderr


def test_one_bad_input_does_not_lose_the_others(model_folder, pose, video, performance, tmp_path):
    (tmp_path / "cut.mp4").write_bytes(video.read_bytes()[:9000])
    nobody = save_landmarks(tmp_path / "nobody.pose", performance.landmarks * float("nan"))
    inputs, out = [tmp_path / "cut.mp4", pose, tmp_path / "gone.mp4", nobody], tmp_path / "out.json"
    result = command("transcribe", model_folder, *inputs, "--format", "json", "--out", out)
    first, second = map(json.loads, out.read_text(encoding="utf-8").splitlines())
    assert (result.returncode, result.stdout) == (1, "")
    assert first["input"] == str(pose)
    assert [list(sign) for sign in first["glosses"]] == [["gloss", "start", "end", "confidence"]] * 4
    assert second == {"input": str(nobody), "glosses": [], "note": "no hands were seen"}
    for message in ("cut.mp4: it is truncated", "gone.mp4: No such file", "2 of 4 inputs failed"):
        assert message in result.stderr

    again = command("transcribe", model_folder, pose, "--out", out)
    assert (again.returncode, json.loads(out.read_text(encoding="utf-8").splitlines()[0])) == (1, first)
    assert "already exists" in again.stderr


def test_results_never_replace_part_of_the_model(model_folder, pose, tmp_path):
    model = shutil.copytree(model_folder, tmp_path / "model")
    result = command("transcribe", model, pose, "--out", model / "model.json", "--overwrite")
    assert result.returncode == 1
    assert (model / "model.json").read_bytes() == (model_folder / "model.json").read_bytes()


def test_an_interruption_keeps_both_the_old_results_and_the_new(tmp_path):
    (tmp_path / "out.txt").write_text("old")
    for text in ("new", "newer"):
        with (
            pytest.raises(KeyboardInterrupt),
            destination(
                Format("text"), str(tmp_path / "out.txt"), [text], [tmp_path / "model"], True
            ) as write,
        ):
            write(text, Transcript(()))
            raise KeyboardInterrupt
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {
        "out.txt": "old",
        "out.txt.unfinished": "new\n",
        "out.txt.unfinished-2": "newer\n",
    }


def test_evaluate_reports_by_signer_and_counts_an_unreadable_clip(model_folder, pose, tmp_path):
    (tmp_path / "bad.pose").touch()
    sentence = " ".join(named(SENTENCE))
    rows = [
        ("path", "glosses", "signer", "split"),
        (pose, sentence, "a", "test"),
        ("bad.pose", "X", "b", "test"),
    ]
    result = command("evaluate", model_folder, write_rows(tmp_path / "corpus.csv", rows), "--json")
    report = json.loads(result.stdout)
    assert result.returncode == 1
    assert [report[key] for key in ("wer", "words", "substitutions", "deletions", "insertions")] == [
        20,
        5,
        0,
        1,
        0,
    ]
    assert {signer: counts["wer"] for signer, counts in report["signers"].items()} == {"a": 0, "b": 100}
    assert "row 3" in result.stderr
    assert report["accuracy"] == pytest.approx(1 - report["wer"] / 100)


def test_empty_references_divide_nothing_by_zero(model_folder, pose, tmp_path):
    corpus = write_rows(tmp_path / "corpus.csv", [("path", "glosses", "split"), (pose, "", "test")])
    assert command("evaluate", model_folder, corpus).stdout.split()[-6:] == [
        "n/a",
        "0",
        "0",
        "0",
        "4",
        "overall",
    ]


def test_glosses_survive_an_ascii_locale(small_corpus, model_folder, pose, tmp_path):
    rows = read_rows(small_corpus)
    write_rows(small_corpus, [*rows, (pose, "谢谢 ÄRGER"), (rows[-1][0], "نعم [bold]", "", "test")])
    assert "[bold] نعم" in command("check", small_corpus, env=ASCII).stdout
    assert command("train", small_corpus, "--out", tmp_path / "model", *SETTINGS, env=ASCII).returncode == 0
    assert {"谢谢", "ÄRGER", "مرحبا"} <= set(
        (tmp_path / "model/vocabulary.txt").read_text(encoding="utf-8").split()
    )
    assert "نعم (1)" in command("evaluate", model_folder, small_corpus, env=ASCII).stdout
    line = json.loads(command("transcribe", model_folder, pose, "--format", "json", env=ASCII).stdout)
    assert (line["input"], [sign["gloss"] for sign in line["glosses"]]) == (str(pose), named(SENTENCE))


def test_no_command_opens_a_connection(model_folder, frames, tmp_path):
    video = encode(tmp_path / "short.mp4", frames[10:40:2], rate=15)
    rows = [("path", "glosses", "split"), (video, "A B", "train"), (video, "A B", "test")]
    corpus = write_rows(tmp_path / "corpus.csv", rows)
    env = {"SIGNSCRIBE_CACHE": str(tmp_path / "cache"), "CI": ""}  # OpenVINO's sender keeps quiet in CI.
    for arguments in (
        ("check", corpus),
        ("train", corpus, "--out", tmp_path / "model", *SETTINGS),
        ("transcribe", model_folder, video),
        ("evaluate", model_folder, corpus),
        ("extract", video, "--out", tmp_path),
    ):
        result = command(*arguments, before=OFFLINE, env=env)
        assert result.returncode == 0, result.stderr
        assert "leaked" not in result.stderr

    # The watch does see a download.
    env |= {"SIGNSCRIBE_WEIGHTS": str(tmp_path / "none"), "PIP_INDEX_URL": "http://127.0.0.1:1/simple"}
    env |= {"PIP_CONFIG_FILE": os.devnull, "PIP_FIND_LINKS": "", "PIP_NO_INDEX": ""}
    assert command("transcribe", model_folder, video, before=OFFLINE, env=env).returncode == 70
