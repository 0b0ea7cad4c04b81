"""Subtitles, CSV, CTM and captioned video."""

import csv
import html
from unicodedata import normalize

import av
import numpy as np
import pytest
from helpers import SENTENCE, command, encode, named, save_landmarks, write_rows

import signscribe
from signscribe import Sign, SignscribeError, Transcript
from signscribe.cli.transcribing import destination
from signscribe.core.types import Clip
from signscribe.delivery.saving import Format
from signscribe.media import read_frames

AWKWARD = ["<b>x</b>", "{\\an8}", "a\\Nb", "-->", "&amp;", "=1+1", "'=A", "@x;=y", '"Ä"', "001"]


@pytest.fixture
def awkward(tmp_path):
    signs = tuple(Sign(gloss, 500 * n + 0.25, 500 * n + 1.5, 0.5) for n, gloss in enumerate(AWKWARD))
    return Transcript(signs, clip=Clip(tmp_path / "my clip.mp4"))


def cues(path):
    """As FFmpeg's players read them: times, and text in which styling has become ASS codes."""
    with av.open(str(path)) as container:
        return [
            (
                float(packet.pts * packet.time_base),
                float(packet.duration * packet.time_base),
                cue.dialogue.decode(),
            )
            for packet in container.demux()
            for cue in packet.decode()
        ]


def test_markup_stays_text_in_srt(awkward, tmp_path):
    found = cues(signscribe.save(awkward, tmp_path / "a.srt"))
    assert [(*times, normalize("NFKC", text).replace("\u2060", "")) for *times, text in found] == [
        (s.start, 1.25, s.gloss) for s in awkward
    ]


def test_markup_stays_text_in_vtt(awkward, tmp_path):
    path = signscribe.save(awkward, tmp_path / "a.vtt")
    assert [cue[:2] for cue in cues(path)] == [(sign.start, 1.25) for sign in awkward]
    texts = path.read_text(encoding="utf-8").splitlines()[3::3]
    assert list(map(html.unescape, texts)) == AWKWARD
    assert not any("<" in text or "-->" in text for text in texts)


@pytest.mark.parametrize("separator", ",;")
def test_no_cell_is_a_formula(awkward, tmp_path, separator):
    with signscribe.save(awkward, tmp_path / "a.csv").open(encoding="utf-8-sig", newline="") as file:
        cells = [cell for row in csv.reader(file, delimiter=separator) for cell in row]
    assert any("1+1" in cell for cell in cells)
    assert not any(cell.startswith(tuple("=+-@")) for cell in cells)


@pytest.mark.parametrize("suffix", ["csv", "ctm", "json"])
def test_what_is_saved_scores_as_it_was_recognised(awkward, tmp_path, suffix):
    reference = write_rows(tmp_path / "ref.csv", [("path", "glosses"), ("my clip.mp4", " ".join(AWKWARD))])
    report = signscribe.score(reference, signscribe.save(awkward, tmp_path / f"a.{suffix}"))
    assert (report.overall.words, report.wer) == (len(AWKWARD), 0)


def test_ctm_keeps_its_order_when_sorted_as_text(awkward, tmp_path):
    lines = signscribe.save(awkward, tmp_path / "a.ctm").read_text(encoding="utf-8").splitlines()
    assert (lines[0], lines) == ("my_clip 1 0000.250 1.250 <b>x</b>", sorted(lines))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("linked.mp4", b""),
        ("ref.stm", b""),
        ("dev.corpus.csv", b"id|folder|signer|annotation\n"),
        ("corpus.txt", "Path;Glosses\n".encode("utf-16")),
    ],
)
def test_overwrite_replaces_results_but_no_recording_or_annotations(awkward, tmp_path, name, content):
    for _ in range(2):
        signscribe.save(awkward, tmp_path / "results.csv", overwrite=True)
    (tmp_path / name).write_bytes(content)
    with pytest.raises(SignscribeError, match="never replaced"):
        signscribe.save(awkward, tmp_path / name, "mp4" if name.endswith("mp4") else "csv", overwrite=True)
    assert (tmp_path / name).read_bytes() == content


def test_an_empty_transcript_gives_valid_files(tmp_path):
    empty = Transcript((), clip=Clip(tmp_path / "a.mp4"))
    assert [
        signscribe.save(empty, tmp_path / f"a.{suffix}").read_text()
        for suffix in ("srt", "vtt", "ctm", "csv")
    ] == [
        "",
        "WEBVTT\n\n",
        "",
        "input,gloss,start,end,confidence\n",
    ]


def test_a_captioned_video_keeps_its_times_and_shows_each_gloss_in_its_span(frames, tmp_path):
    times = [0, 0.1, 0.15, 0.5, 0.6, 0.9]
    source = encode(tmp_path / "a.mp4", frames[30:36], times)
    transcript = Transcript((Sign("Ä<b>", 0.12, 0.55, 1),), clip=Clip(source))

    def changes(path):
        pairs = list(zip(read_frames(Clip(source)), read_frames(Clip(path)), strict=True))
        assert [after.time for _, after in pairs] == pytest.approx(times, abs=0.001)
        changed = np.array([np.abs(a.pixels().astype(int) - b.pixels()).max(-1) > 70 for a, b in pairs])
        return [(part.sum((1, 2)) > 200).tolist() for part in (changed[:, :400], changed[:, 400:, 200:280])]

    assert changes(signscribe.save(transcript, tmp_path / "b.mp4")) == [
        [False] * 6,
        [False, False, True, True, False, False],
    ]
    assert changes(signscribe.save(transcript, tmp_path / "c.mp4", skeleton=True))[0] == [True] * 6
    with pytest.raises(SignscribeError, match="is an input"):
        signscribe.save(transcript, source, overwrite=True)


@pytest.mark.parametrize(
    ("name", "out", "inputs", "cause"),
    [
        ("srt", None, ["a.mp4", "b.mp4"], "Name a folder"),
        ("srt", "x.srt", ["a.mp4", "b.mp4"], "Name a folder"),
        ("vtt", "subs", ["a.mp4", "A.mp4"], "both be called a.mp4"),
        ("ctm", None, ["a.mp4", "a.mov"], "both be called a"),
        ("mp4", None, ["a.mp4"], "needs a file"),
        (None, "x.mov", ["a.mp4"], "no such format"),
        ("text", "x.eaf", ["a.mp4"], "does not go in a .eaf file"),
    ],
)
def test_a_destination_that_cannot_work_is_refused_before_the_work(tmp_path, name, out, inputs, cause):
    path = out and tmp_path / out
    with (
        pytest.raises(SignscribeError, match=cause),
        destination(Format.chosen(name, path, None, False), path and str(path), inputs, [tmp_path], False),
    ):
        pass


def test_the_command_prints_one_table_for_all_inputs(model_folder, performance, tmp_path):
    poses = [save_landmarks(tmp_path / f"{name}.pose", performance.landmarks) for name in "ab"]
    end = performance.signs[1].end
    rows = list(
        csv.DictReader(
            command("transcribe", model_folder, *poses, "--format", "csv", "--end", end).stdout.splitlines()
        )
    )
    assert [(row["input"], row["gloss"]) for row in rows] == [
        (str(pose), gloss) for pose in poses for gloss in named(SENTENCE[:2])
    ]
