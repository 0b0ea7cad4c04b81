"""Models that somebody else made: from a folder, or from the hub."""

import errno
import os
import shutil
from pathlib import Path
from unittest.mock import Mock

import onnx
import pytest
from helpers import command

import signscribe
from signscribe import SignscribeError
from signscribe.core.types import Features, Vocabulary
from signscribe.recognizer import shared
from signscribe.recognizer.folder import GRAPH, LANGUAGE, ModelFolder, write_folder

RELEASED = Path(__file__).parent / "released" / "format-2"


def forged(path, graph=None, glosses=None):
    """A model whose checksums are all in order."""
    stored = ModelFolder(RELEASED)
    about, vocabulary = stored.description, Vocabulary(glosses or stored.vocabulary.glosses)
    files = {GRAPH: graph or stored.binary(GRAPH), LANGUAGE: stored.binary(LANGUAGE)}
    write_folder(path, about.features, about.network, vocabulary, files, {}, about.scoring)
    return path


def test_a_graph_cannot_read_another_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    onnx.save(onnx.load(RELEASED / GRAPH), "a.onnx", save_as_external_data=True, location="private")
    with pytest.raises(SignscribeError, match="refers to other files"):
        signscribe.load(forged(tmp_path / "model", Path("a.onnx").read_bytes()))


def test_a_graph_for_other_glosses_is_refused(performance, tmp_path):
    model = signscribe.load(forged(tmp_path / "model", glosses=["A", "B"]))
    with pytest.raises(SignscribeError, match="another vocabulary"):
        model.recognize(Features(performance.landmarks[:1], performance.landmarks[:1, 0, 0] * 0, 1.0))


def test_no_file_leads_outside_the_folder(tmp_path):
    folder = shutil.copytree(RELEASED, tmp_path / "model")
    (tmp_path / "link").symlink_to(folder)
    assert len(signscribe.load(tmp_path / "link").vocabulary) == 12
    (folder / GRAPH).unlink()
    (folder / GRAPH).symlink_to(RELEASED / GRAPH)
    with pytest.raises(SignscribeError, match="outside the model"):
        signscribe.load(folder)
    (folder / GRAPH).unlink()
    os.mkfifo(folder / GRAPH)
    with pytest.raises(SignscribeError, match="not an ordinary file"):
        signscribe.load(folder)


def test_a_changed_setting_is_refused_but_another_layout_is_not(tmp_path):
    file = shutil.copytree(RELEASED, tmp_path / "model") / "model.json"
    file.write_text(text := "\ufeff" + " ".join(file.read_text().split()).replace("15.0", "15"), "utf-8")
    assert signscribe.load(file.parent).features.rate == 15
    file.write_text(text.replace('"rate": 15', '"rate": 25'), "utf-8")
    with pytest.raises(SignscribeError, match="settings have been changed"):
        signscribe.load(file.parent)


def test_only_an_hf_name_reaches_the_hub_and_a_failed_update_loses_nothing(monkeypatch):
    asked = []

    def download(repository, revision, allow_patterns, local_dir):
        asked.append((repository, revision))
        shutil.copytree(RELEASED, local_dir)
        if revision == "later":
            (local_dir / GRAPH).unlink()
            raise ConnectionError

    monkeypatch.setattr(shared, "snapshot_download", download)
    for name, commit in (("signs", "first"), ("signs", "first"), ("signs", "later"), ("signs@a/b", "other")):
        monkeypatch.setattr(shared, "model_info", Mock(return_value=Mock(sha=commit)))
        assert len(signscribe.load(f"hf://club/{name}").vocabulary) == 12
    for name in ("club/signs", Path("hf://club/signs")):
        with pytest.raises(SignscribeError, match="no such model folder"):
            signscribe.load(name)
    for name in ("hf://signs", "hf://../signs", "hf://club/signs@../x"):
        with pytest.raises(SignscribeError, match="hf://owner/name"):
            signscribe.load(name)
    assert asked == [("club/signs", commit) for commit in ("first", "later", "other")]


@pytest.mark.parametrize("fault", ["file in the way", "full", "damaged copy"])
def test_hub_model_loads_whatever_the_cache(tmp_path, monkeypatch, fault):
    cache_directory = tmp_path / "cache"

    def download(repository, revision, allow_patterns, local_dir):
        if fault == "full" and local_dir.is_relative_to(cache_directory):
            raise OSError(errno.ENOSPC, "No space left on device")
        shutil.copytree(RELEASED, local_dir)

    monkeypatch.setenv("SIGNSCRIBE_CACHE", str(cache_directory))
    monkeypatch.setattr(shared, "snapshot_download", download)
    monkeypatch.setattr(shared, "model_info", Mock(return_value=Mock(sha=fault)))
    if fault == "file in the way":
        cache_directory.touch()
    if fault == "damaged copy":
        (shared.local_folder("hf://club/signs") / GRAPH).write_bytes(b"damaged")
    assert len(signscribe.load("hf://club/signs").vocabulary) == 12


def test_a_command_says_when_the_hub_is_out_of_reach():
    result = command("transcribe", "hf://club/absent", "a.mp4", env={"HF_HUB_OFFLINE": "1"})
    assert result.returncode == 1
    assert result.stderr.startswith("Error: Could not download club/absent")
