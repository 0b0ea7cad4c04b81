"""A file that another program saves at the output path during a run is kept, and so is the result."""

import errno
import os
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from unittest.mock import Mock

import pytest
from helpers import SENTENCE, named, save_landmarks, write_rows
from typer.testing import CliRunner

import signscribe
from signscribe import Sign, SignscribeError, Transcript
from signscribe.cli.commands import app
from signscribe.cli.transcribing import destination
from signscribe.core import files
from signscribe.core.files import OutputConflictError, atomic, refuse_existing
from signscribe.core.types import Clip
from signscribe.corpus import importing
from signscribe.delivery import saving
from signscribe.delivery.saving import Format
from signscribe.features import export
from signscribe.formats.replacing import claim
from signscribe.media import write_video

USER_CONTENT = "path,glosses\nmine.mp4,MINE\n"


@pytest.fixture(params=["hard links", "no hard links"])
def file_system(request, monkeypatch):
    def refuse_link(*_):
        raise OSError(errno.EPERM, "Operation not permitted")

    if request.param == "no hard links":
        monkeypatch.setattr(os, "link", refuse_link)


@pytest.fixture
def short_video(frames, tmp_path):
    write_video(tmp_path / "clip.mp4", frames[30:33], 30)
    return tmp_path / "clip.mp4"


def save_user_file_during(monkeypatch, owner, function_name, path):
    function = getattr(owner, function_name)

    def wrapper(*arguments, **options):
        path.write_text(USER_CONTENT)
        return function(*arguments, **options)

    monkeypatch.setattr(owner, function_name, wrapper)


def assert_both_files_exist(path):
    assert path.read_text() == USER_CONTENT
    assert path.with_stem(f"{path.stem}.conflict").stat().st_size
    assert not [*path.parent.glob(".partial*"), *path.parent.glob("*.unfinished*")]


def test_concurrent_writers_all_keep_their_content(file_system, tmp_path):
    outputs = [claim(tmp_path / "out.txt", overwrite=False) for _ in range(16)]
    with ThreadPoolExecutor(16) as pool:
        futures = [pool.submit(output.write_text, str(index)) for index, output in enumerate(outputs)]
    assert sum(future.exception() is None for future in futures) == 1
    assert sorted(int(path.read_text()) for path in tmp_path.iterdir()) == list(range(16))


def test_rename_does_not_depend_on_an_earlier_existence_check(file_system, tmp_path, monkeypatch):
    save_user_file_during(monkeypatch, files, "_rename_file_exclusively", tmp_path / "out.txt")
    with pytest.raises(OutputConflictError, match=r"The result is in .*out\.conflict\.txt"):
        claim(tmp_path / "out.txt", overwrite=False).write_text("result")
    assert_both_files_exist(tmp_path / "out.txt")


@pytest.mark.parametrize("result_is_directory", [False, True])
@pytest.mark.parametrize("user_saves_directory", [False, True])
def test_directories_are_protected_like_files(tmp_path, result_is_directory, user_saves_directory):
    def create(path, is_directory, text):
        file = path / "file" if is_directory else path
        file.parent.mkdir(exist_ok=True)
        file.write_text(text)

    target = tmp_path / "model"
    check = partial(refuse_existing, target, overwrite=False)
    with pytest.raises(OutputConflictError), atomic(target, check=check) as scratch:
        create(scratch, result_is_directory, "result")
        create(target, user_saves_directory, "mine")
    texts = {p.relative_to(tmp_path).parts[0]: p.read_text() for p in tmp_path.rglob("*") if p.is_file()}
    assert texts == {"model": "mine", "model.conflict": "result"}


@pytest.mark.parametrize("overwrite", [False, True])
@pytest.mark.parametrize("suffix", ["txt", "json", "csv", "ctm", "srt", "vtt", "eaf", "mp4"])
def test_transcribe_keeps_both_files(short_video, tmp_path, suffix, overwrite):
    out, source = tmp_path / f"out.{suffix}", str(short_video)
    format_ = Format.chosen(None, out, None, False)
    with pytest.raises(OutputConflictError), destination(format_, str(out), [source], [], overwrite) as write:
        out.write_text(USER_CONTENT)
        write(source, Transcript((Sign("A", 0, 0.05, 1),), clip=Clip(short_video)))
    assert_both_files_exist(out)


def test_save_keeps_both_files(short_video, tmp_path, monkeypatch):
    save_user_file_during(monkeypatch, saving, "write_captioned", out := tmp_path / "out.mp4")
    with pytest.raises(OutputConflictError):
        signscribe.save(Transcript((), clip=Clip(short_video)), out, overwrite=True)
    assert_both_files_exist(out)


def test_extract_keeps_both_files(short_video, tmp_path, monkeypatch):
    save_user_file_during(monkeypatch, export, "track", tmp_path / "clip.pose")
    with pytest.raises(OutputConflictError):
        signscribe.extract(short_video, tmp_path)
    assert_both_files_exist(tmp_path / "clip.pose")


@pytest.mark.parametrize("function_name", ["_checked", "manifest_text"])
def test_prepare_keeps_both_files(performance, tmp_path, monkeypatch, function_name):
    (tmp_path / "signs/HELLO").mkdir(parents=True)
    save_landmarks(tmp_path / "signs/HELLO/a.pose", performance.landmarks[:9])
    save_user_file_during(monkeypatch, importing, function_name, out := tmp_path / "corpus.csv")
    with pytest.raises(OutputConflictError):
        signscribe.prepare("folders", tmp_path / "signs", out)
    assert_both_files_exist(out)


def test_train_hands_keeps_both_files(tmp_path, monkeypatch):
    out = tmp_path / "hands.safetensors"
    job = Mock(fit=lambda _: out.write_text(USER_CONTENT), serialised=lambda: b"detector")
    monkeypatch.setattr("signscribe.training.lshan.alone.DetectorJob", Mock(return_value=job))
    with pytest.raises(OutputConflictError):
        signscribe.train_hands("boxes.csv", out, device="cpu")
    assert_both_files_exist(out)


def test_evaluate_writes_ctm_although_page_is_refused(model_folder, performance, tmp_path, monkeypatch):
    pose = save_landmarks(tmp_path / "a.pose", performance.landmarks)
    rows = [("path", "glosses", "split"), (pose, " ".join(named(SENTENCE)), "test")]
    page, ctm = tmp_path / "report.html", tmp_path / "out.ctm"
    save_user_file_during(monkeypatch, signscribe, "evaluate", page)
    arguments = [
        "evaluate",
        model_folder,
        write_rows(tmp_path / "c.csv", rows),
        "--report",
        page,
        "--ctm",
        ctm,
    ]
    assert CliRunner().invoke(app, list(map(str, arguments))).exit_code == 1
    assert_both_files_exist(page)
    assert ctm.read_text(encoding="utf-8").split()[4::5] == named(SENTENCE)


def test_nested_write_error_names_the_final_path(tmp_path):
    with (
        pytest.raises(SignscribeError, match=r"out\.mp4: cannot write it: No space"),
        claim(tmp_path / "out.mp4", overwrite=False).stage() as scratch,
        atomic(scratch),
    ):
        raise OSError(errno.ENOSPC, "No space left on device")
    assert not list(tmp_path.iterdir())
