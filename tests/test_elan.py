"""ELAN files in and out."""

from dataclasses import replace
from pathlib import PureWindowsPath

import av
import numpy as np
import pytest
from helpers import QUICK, SENTENCE, VIDEO, command, eaf, named, read_rows, save_landmarks, tiers_of
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree

import signscribe
from signscribe import Sign, SignscribeError, Transcript
from signscribe.core import points
from signscribe.core.types import Clip
from signscribe.corpus.importing.entries import name_glosses
from signscribe.corpus.importing.utterances import LONGEST, at_pauses
from signscribe.corpus.manifest import read_manifest
from signscribe.formats.elan.media import make_media_urls, parse_media_url
from signscribe.formats.elan.reading import Annotation
from signscribe.formats.pose import write_pose

SIGNS = (Sign("<b>&]]>", 0.5, 1.25, 0.9), Sign("CL:1_go", 1.25, 3, 0.5))
FOUND = Transcript(SIGNS, spellings={"CL:1_go": "CL:1 go"})


def referring(name, parent, *annotations):
    """Each annotation is its id, its parent's, the previous one's and its text."""
    inner = "".join(
        f'<ANNOTATION><REF_ANNOTATION ANNOTATION_ID="{own}" ANNOTATION_REF="{above}" '
        + (f'PREVIOUS_ANNOTATION="{previous}"' if previous else "")
        + f"><ANNOTATION_VALUE>{text}</ANNOTATION_VALUE></REF_ANNOTATION></ANNOTATION>"
        for own, above, previous, text in annotations
    )
    return f'<TIER TIER_ID="{name}" PARENT_REF="{parent}" LINGUISTIC_TYPE_REF="t">{inner}</TIER>'


@pytest.fixture
def rows(tmp_path):
    (tmp_path / "talk.mp4").touch()

    def rows(tiers, links=(VIDEO,), **options):
        source = eaf(tmp_path / "a.eaf", tiers, links)
        manifest = read_manifest(
            signscribe.prepare("elan", source, tmp_path / "c.csv", overwrite=True, **options).path
        )
        assert manifest.problems == []
        rows.samples = manifest.samples
        return [(s.clip.start, s.clip.end, " ".join(s.glosses)) for s in manifest.samples]

    return rows


@pytest.mark.parametrize(
    "names", [("GlossR S1", "GlossL S1"), ("RH-IDgloss", "LH-IDgloss"), ("right", "left")]
)
def test_a_two_handed_sign_counts_once_and_pauses_end_sentences(rows, names):
    right = [(0, 400, "A"), (500, 900, "B"), (1000, 1400, "B"), (1900, 2000, ""), (4000, 4500, "NA")]
    left = [(520, 1400, "B"), (1500, 1800, "=C")]
    assert rows(dict(zip(names, (right, left), strict=True))) == [(0, 1.8, "A B B =C"), (4, 4.5, "NA")]


def test_each_signer_has_their_own_sentences_and_video(rows, tmp_path):
    for name in ("7_1c.mp4", "7_1a1.mp4", "7_1b1.mp4"):
        (tmp_path / name).touch()
    media = [
        f'MEDIA_URL="https://example.org/7_1{end}.mp4" TIME_ORIGIN="{origin}"'
        for end, origin in (("c", 0), ("a1", 0), ("b1", 2500))
    ]
    tiers = {
        ("Lexem_r_A", "ana"): [(100, 900, "X"), (900, 2200, "Y"), (9000, 9500, "STRAY")],
        ("Lexem_l_A", ""): [(100, 900, "X")],
        ("Lexem_r_B", "ben"): [(100, 900, "X")],
        ("Text_A", "ana"): [(0, 2000, "so"), (3000, 4000, "no glosses")],
        ("Text_B", "ben"): [(50, 1000, "")],
    }
    assert rows(tiers, media, gloss_tier="lexem_*", sentence_tier=["Text_A", "Text_B"]) == [
        (0, 2.2, "X Y"),
        (2.55, 3.5, "X"),
    ]
    assert [(s.signer, s.clip.path.name) for s in rows.samples] == [
        ("ana", "7_1a1.mp4"),
        ("ben", "7_1b1.mp4"),
    ]
    rows(tiers, media, gloss_tier="Lexem_r*", video="1c", person=["A=left", "ben=right"], test="ben")
    assert {(s.clip.path.name, s.clip.person, s.split) for s in rows.samples} == {
        ("7_1c.mp4", "left", "train"),
        ("7_1c.mp4", "right", "test"),
    }


def test_two_signers_are_never_put_in_a_video_by_guess(rows, tmp_path):
    (tmp_path / "other.mp4").touch()
    tiers, media = (
        {"Gloss S1": [(0, 900, "A")], "Gloss S2": [(0, 900, "B")]},
        (VIDEO, 'MEDIA_URL="other.mp4"'),
    )
    with pytest.raises(SignscribeError, match="which of its videos shows S1"):
        rows(tiers, media)
    with pytest.raises(SignscribeError, match="which of its videos shows S2"):
        rows(tiers, media, gloss_tier="Gloss S2")
    rows(tiers, media, video="talk")
    with pytest.raises(SignscribeError, match="row 3: a-S2 signs here while a-S1 does in row 2"):
        signscribe.check(tmp_path / "c.csv")
    rows(tiers, media, video=["S1=other", "S2=talk"])
    assert [sample.clip.path.name for sample in rows.samples] == ["other.mp4", "talk.mp4"]


@pytest.mark.parametrize(
    "link",
    [
        'MEDIA_URL="file:///D:\\a b\\Tälk 1.MP4"',
        'MEDIA_URL="" RELATIVE_MEDIA_URL="file:/./videos/Tälk 1.mp4"',
        'MEDIA_URL="file://server/share/T%C3%A4lk%201.mpg"',
    ],
)
def test_dead_links_find_their_video(rows, tmp_path, link):
    (tmp_path / "videos").mkdir()
    (tmp_path / "videos/Ta\u0308lk 1.mp4").touch()
    rows(
        {"gloss": [(0, 500, "A")]},
        ('MEDIA_URL="talk.wav" MIME_TYPE="audio/x-wav"', link),
        media=tmp_path / "videos",
    )
    assert rows.samples[0].clip.path.parent.name == "videos"


def test_unaligned_slots_and_references_share_their_parents_time(tmp_path):
    tiers = {"words": [(0, "x", "A"), ("y", 3000, "C"), ("x", "y", "B")], "other": [(100, 200, "")]}
    extra = referring("gloss", "parts", ("g", "p", None, "G")) + referring(
        "parts", "words", ("p", "a3", "q", "2"), ("q", "a3", None, "1")
    )
    found = tiers_of(eaf(tmp_path / "a.eaf", tiers, extra=extra))
    assert found["words"] == [(0, 1, "A"), (1, 2, "B"), (2, 3, "C")]
    assert (found["parts"], found["gloss"]) == ([(1, 1.5, "1"), (1.5, 2, "2")], [(1.5, 2, "G")])


def test_a_sentence_tier_alone_holds_glosses_and_unclear_tiers_are_listed(rows):
    tiers = {"Gloss": [(0, 900, "001  B "), (900, 2000, "C D")], "Notes": []}
    assert rows(tiers, sentence_tier="Gloss") == [(0, 0.9, "001 B"), (0.9, 2, "C D")]
    for options in ({}, {"gloss_tier": "Glos"}):
        with pytest.raises(SignscribeError, match=r"'Gloss' \(2\): '001  B', 'C D'\n  'Notes' \(0\)"):
            rows(tiers, **options)


def test_a_session_never_borrows_another_sessions_video(tmp_path):
    for session in ("s1", "s2"):
        eaf(tmp_path / f"all/{session}/a.eaf", {"gloss": [(0, 500, session)]})
        (tmp_path / f"videos/{session}").mkdir(parents=True)
        (tmp_path / f"videos/{session}/talk.mov").touch()
    (tmp_path / "all/s1/talk.mp4").touch()
    with pytest.raises(SignscribeError, match=r"1 of 2 rows are missing:\n.*s2/a\.eaf"):
        signscribe.prepare("elan", tmp_path / "all", tmp_path / "c.csv")
    prepared = signscribe.prepare(
        "elan", tmp_path / "all", tmp_path / "c.csv", media=tmp_path / "videos", test="s2/a"
    )
    assert [(e.path, e.split) for e in prepared.entries] == [
        (tmp_path / "all/s1/talk.mp4", "train"),
        (tmp_path / "videos/s2/talk.mov", "test"),
    ]


def test_a_models_tiers_are_taken_only_by_name(rows):
    tiers = {"RH": [(0, 500, "MINE")], "signscribe-glosses": [(0, 500, "GUESS")]}
    assert rows(tiers) == rows(tiers, gloss_tier="*") == [(0, 0.5, "MINE")]
    assert rows(tiers, gloss_tier="signscribe-gl*") == [(0, 0.5, "GUESS")]
    with pytest.raises(SignscribeError, match="only tiers that signscribe wrote have text"):
        rows(tiers | {"RH": []})


@pytest.mark.parametrize(
    ("right", "left", "expected"),
    [
        pytest.param(
            [(0, 900, "A"), (1000, 1400, ""), (1500, 3900, "C")],
            [],
            [(0, 0.9, "A"), (1.5, 4, "C")],
            id="empty-middle",
        ),
        pytest.param(
            [(0, 400, ""), (500, 3400, "B"), (3500, 3900, "")], [], [(0.5, 3.4, "B")], id="empty-edges"
        ),
        pytest.param(
            [(0, 900, "A"), (1500, 3900, "C")],
            [(1000, 1400, "")],
            [(0, 0.9, "A"), (1.5, 4, "C")],
            id="empty-left-hand",
        ),
        pytest.param(
            [(0, 900, "A"), (1000, 3900, "B")], [(50, 900, "")], [(0, 4, "A B")], id="other-hand-of-a-sign"
        ),
        pytest.param(
            [(0, 900, "A"), (2000, 3000, "")], [(1000, 4000, "B")], [(0, 2, "A B")], id="empty-during-hold"
        ),
        pytest.param([(100, 500, "A"), (600, 1000, "B")], [], [(0, 1, "A B")], id="unannotated-end"),
        pytest.param(
            [(100, 500, "A"), (3500, 3900, "B")], [], [(0, 0.5, "A"), (3.5, 4, "B")], id="unannotated-middle"
        ),
        pytest.param(
            [(0, 500, ""), (500, 1500, "A"), (1500, 2000, ""), (2000, 3500, "B"), (3500, 4000, "")],
            [],
            [(0, 4, "A B")],
            id="gap-fillers",
        ),
    ],
)
def test_row_never_covers_an_unglossed_sign(rows, caplog, right, left, expected):
    assert rows({"right": right, "left": left, "sentence": [(0, 4000, "text")]}) == expected
    assert ("only their glossed parts" in caplog.text) == (expected != [(0, 4, "A B")])


def test_empty_annotation_splits_a_row_without_a_sentence_tier(rows):
    glosses = [(0, 400, "A"), (450, 850, ""), (900, 1300, "C")]
    assert rows({"gloss": glosses}) == [(0, 0.4, "A"), (0.9, 1.3, "C")]


def test_segment_without_a_child_gloss_is_unglossed(tmp_path):
    segments = {"segments": [(0, 400, "x"), (450, 850, "x"), (900, 1300, "x")]}
    glosses = referring("gloss", "segments", ("g1", "a1", None, "A"), ("g3", "a3", None, "C"))
    source = eaf(tmp_path / "a.eaf", segments, extra=glosses)
    entries = signscribe.prepare("elan", source, tmp_path / "c.csv", allow_missing=True).entries
    assert [(entry.start, entry.end, entry.glosses) for entry in entries] == [
        (0, 0.4, ["A"]),
        (0.9, 1.3, ["C"]),
    ]


def write_noise_video(path, seconds):
    with av.open(path, "w", options={"movflags": "faststart"}) as container:
        stream = container.add_stream("mpeg4", rate=10, width=64, height=64)
        for image in np.random.default_rng(0).integers(0, 256, (seconds * 10, 64, 64, 3), np.uint8):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image)))
        container.mux(stream.encode())


@pytest.mark.parametrize("options", [{"gloss_tier": "gloss"}, {"sentence_tier": "gloss"}])
@pytest.mark.parametrize("is_file_truncated", [False, True])
def test_rows_past_the_end_of_the_video_are_left_out(rows, tmp_path, caplog, options, is_file_truncated):
    video = tmp_path / "talk.mp4"
    write_noise_video(video, 20 if is_file_truncated else 4)
    if is_file_truncated:
        video.write_bytes(video.read_bytes()[: video.stat().st_size // 4])
    tiers = {"gloss": [(0, 1000, "A"), (3900, 9000, "B"), (15000, 16000, "C")]}
    assert rows(tiers, **options) == [(0, 1, "A")]
    assert "run past its end are left out (2)" in caplog.text


def test_sentence_whose_signs_are_all_recorded_is_clamped_to_the_pose_file(rows, tmp_path):
    write_pose(tmp_path / "b.pose", np.ones((50, points.COUNT, 4), np.float32), 25, (640, 480))
    tiers = {"gloss": [(0, 900, "A"), (1000, 1900, "B")], "sentence": [(0, 2800, "text")]}
    assert rows(tiers, ('MEDIA_URL="b.pose"',)) == [(0, 2, "A B")]


@pytest.mark.parametrize(("second_start", "expects_warning"), [(2000, False), (0, True)])
def test_only_simultaneous_signers_need_a_person(rows, caplog, second_start, expects_warning):
    rows({"Gloss S1": [(0, 1500, "A")], "Gloss S2": [(second_start, 3000, "B")]})
    assert [sample.clip.person for sample in rows.samples] == ["auto", "auto"]
    assert ("--person S1=left" in caplog.text) == expects_warning


@pytest.mark.parametrize(
    ("video", "directory", "expected_url", "expected_relative_url"),
    [
        ("C:/v/ä 1.mp4", "c:/out", "file:///C:/v/ä 1.mp4", "../v/ä 1.mp4"),
        ("D:/v/a.mp4", "C:/out", "file:///D:/v/a.mp4", None),
        ("//nas/share/v/a.mp4", "C:/out", "file://nas/share/v/a.mp4", None),
        ("//nas/share/v/a.mp4", "//nas/other", "file://nas/share/v/a.mp4", None),
        ("//nas/share/v/a.mp4", "//NAS/share", "file://nas/share/v/a.mp4", "./v/a.mp4"),
        ("//?/UNC/nas/share/a.mp4", "C:/out", "file://nas/share/a.mp4", None),
        ("//?/D:/a.mp4", "C:/out", "file:///D:/a.mp4", None),
    ],
)
def test_windows_media_urls_follow_elan(video, directory, expected_url, expected_relative_url):
    urls = make_media_urls(PureWindowsPath(video), PureWindowsPath(directory))
    assert (urls["MEDIA_URL"], urls.get("RELATIVE_MEDIA_URL")) == (expected_url, expected_relative_url)


@pytest.mark.parametrize(
    ("url", "expected_path"),
    [
        *((f"file:{'/' * count}D:/v/a.mp4", "D:/v/a.mp4") for count in range(4)),
        *((f"file:{'/' * count}nas/share/a.mp4", "//nas/share/a.mp4") for count in (2, 4, 5)),
        (r"\\nas\share\a.mp4", "//nas/share/a.mp4"),
        ("file://localhost/v/a.mp4", "/v/a.mp4"),
        ("file:///v/a.mp4", "/v/a.mp4"),
        ("file://other/share/a.mp4", "a.mp4"),
    ],
)
def test_unc_link_is_followed_only_on_a_server_in_use(url, expected_path):
    assert parse_media_url(url, [PureWindowsPath("//NAS/annotations/x")]) == expected_path


def test_the_one_signer_who_is_annotated_gets_their_own_video(rows, tmp_path):
    for mark in ("S1", "S2"):
        (tmp_path / f"talk_{mark}.mp4").touch()
    rows(
        {"GlossR S1": [], "GlossR S2": [(0, 500, "A")]},
        [f'MEDIA_URL="talk_S{n}.mp4"' for n in (1, 2)],
        test="S2",
    )
    assert [(sample.clip.path.name, sample.split) for sample in rows.samples] == [("talk_S2.mp4", "test")]


def test_two_glossings_of_one_hand_are_not_merged(rows):
    with pytest.raises(SignscribeError, match="would gloss the same signs twice"):
        rows({"Lexeme_r": [(0, 500, "A")], "Sign_r": [(0, 500, "A^")]}, gloss_tier="*_r")


def test_a_held_hand_does_not_stretch_its_sentence_over_the_next(rows):
    tiers = {
        "right": [(0, 900, "A"), (3000, 6000, "C")],
        "left ": [(1000, 6000, "B")],
        "s": [(0, 2000, ""), (3000, 6000, "")],
    }
    assert rows(tiers, gloss_tier=["Right", "left"], sentence_tier="s") == [(0, 3, "A B"), (3, 6, "C")]


def test_a_folder_is_read_whole_or_not_at_all_and_a_copy_counts_once(tmp_path):
    for name, tiers in (
        ("x/a", {"gloss": [(0, 500, "A")]}),
        ("x/a copy", {"gloss": [(0, 500, "A")]}),
        ("x/b", {}),
    ):
        eaf(tmp_path / f"all/{name}.eaf", tiers)
    (tmp_path / "all/talk.mp4").touch()
    assert len(signscribe.prepare("elan", tmp_path / "all", tmp_path / "c.csv").entries) == 1
    (tmp_path / "all/cut.eaf").write_text("<ANNOTATION_DOCUMENT>")
    with pytest.raises(SignscribeError, match=r"cut\.eaf: it is malformed XML"):
        signscribe.prepare("elan", tmp_path / "all", tmp_path / "d.csv")


LAUGHS = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("<!-- mine -->", f'<!DOCTYPE a [<!ENTITY e0 "ha">{LAUGHS}<!ENTITY e "&e12;">]>', "entities"),
        ("<!-- mine -->", '<!DOCTYPE a [<!ENTITY e SYSTEM "talk.mp4">]>', "entities"),
        ("<!-- mine -->", '<!DOCTYPE a SYSTEM "a.dtd">', "entities"),
        ("</TIER>", "", "malformed XML"),
        ("ANNOTATION_DOCUMENT", "html", "not an ELAN file"),
        ('REF2="ts500"', 'REF2="ts9"', "refers to 'ts9'"),
        ('VALUE="500"', 'VALUE="soon"', "is no time: 'soon'"),
        ("<TIER ", '<TIER PARENT_REF="gloss" ', "depends on itself"),
    ],
)
def test_a_bad_file_is_refused_by_name(tmp_path, old, new, cause):
    path = eaf(tmp_path / "a.eaf", {"gloss": [(0, 500, "A")]})
    path.write_text(path.read_text().replace(old, new).replace(">A<", ">&e;<" if "DOCTYPE" in new else ">A<"))
    with pytest.raises(SignscribeError, match=rf"a\.eaf: .*{cause}"):
        signscribe.prepare("elan", path, tmp_path / "c.csv")


@given(st.lists(st.text("A_ 2", min_size=1, max_size=4).map(str.strip).filter(bool)))
def test_different_spellings_stay_different_glosses(spellings):
    glosses = name_glosses(spellings)
    assert len(set(glosses.values())) == len(set(spellings))
    assert all(
        " " not in gloss and (" " in spelling or gloss == spelling) for spelling, gloss in glosses.items()
    )


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(1, 40)), max_size=60))
def test_cutting_at_pauses_keeps_every_sign_in_order_and_no_sentence_too_long(steps):
    signs, time = [], 0
    for gap, length in steps:
        signs.append(Annotation((time + gap) / 10, (time := time + gap + length) / 10, str(len(signs))))
    utterances = list(at_pauses(signs, 0.7))
    assert [gloss for one in utterances for gloss in one.glosses] == [sign.text for sign in signs]
    assert all(one.end - one.start <= LONGEST for one in utterances)
    assert len(utterances) >= sum(gap >= 7 for gap, _ in steps[1:]) + bool(steps)


def test_a_gloss_with_spaces_comes_back_from_a_model_as_it_was_spelt(performance, tmp_path):
    pose = save_landmarks(tmp_path / "a.pose", performance.landmarks)
    spelt = ["CL:1 walks, «slowly»", "A B", "A_B", "A\u0308"]
    signs = [
        (round(s.start * 1000), round(s.end * 1000), text)
        for s, text in zip(performance.signs, spelt, strict=True)
    ]
    corpus = signscribe.prepare(
        "elan", eaf(tmp_path / "a.eaf", {"g": signs}, ()), tmp_path / "c.csv", gloss_tier="g"
    ).path
    assert read_rows(corpus)[1][2] == "CL:1_walks,_«slowly» A_B_2 A_B Ä"
    model = signscribe.train(corpus, tmp_path / "model", settings=QUICK)
    every = tuple(Sign(gloss, n, n + 1, 1) for n, gloss in enumerate(model.vocabulary.glosses))
    saved = signscribe.save(replace(model.transcribe(pose), signs=every), tmp_path / "out.eaf")
    assert {one.text for one in tiers_of(saved)["signscribe-glosses"]} == set(spelt)


def without_ours(path):
    """The file in canonical form, less what we add to a copy."""
    tree = etree.parse(path, etree.XMLParser(remove_blank_text=True))
    ours = tree.xpath(
        "//*[starts-with(@TIER_ID, 'signscribe') or starts-with(@LINGUISTIC_TYPE_ID, 'signscribe')]"
    )
    slots = {slot for tier in ours for slot in tier.xpath(".//@TIME_SLOT_REF1 | .//@TIME_SLOT_REF2")}
    ours += [slot for slot in tree.iter("TIME_SLOT") if slot.get("TIME_SLOT_ID") in slots]
    for element in ours + tree.xpath(
        "//*[@NAME='lastUsedAnnotationId' or @STEREOTYPE='Symbolic_Association']"
    ):
        element.getparent().remove(element)
    return etree.canonicalize(tree, with_comments=True, strip_text=True)


def test_tiers_are_added_to_a_copy_on_its_own_clock(tmp_path):
    original = eaf(tmp_path / "a.eaf", {"gloss": [(0, 500, "A")]}, (f'{VIDEO} TIME_ORIGIN="1000"',))
    found = replace(FOUND, clip=Clip(tmp_path / "talk.mp4"))
    copy = signscribe.save(found, tmp_path / "b.eaf", add_to=original)
    tiers = tiers_of(signscribe.save(found, tmp_path / "c.eaf", add_to=copy))
    assert (
        tiers["signscribe-glosses"]
        == tiers["signscribe-glosses-2"]
        == [(0, 0.25, "<b>&]]>"), (0.25, 2, "CL:1 go")]
    )
    assert [one.text for one in tiers["signscribe-confidence"]] == ["0.900", "0.500"]
    assert without_ours(tmp_path / "c.eaf") == without_ours(original)
    for existing in (original, copy):
        with pytest.raises(SignscribeError, match="never replaced"):
            signscribe.save(found, existing, add_to=original, overwrite=True)


def test_what_we_write_is_valid_and_every_real_file_survives(shared, tmp_path):
    schema = etree.XMLSchema(etree.parse(shared / "formats/elan/EAFv3.0.xsd"))
    found = replace(FOUND, clip=Clip(tmp_path / "a & b.mp4"))
    for name, transcript in (("new", found), ("empty", replace(found, signs=()))):
        schema.assertValid(etree.parse(signscribe.save(transcript, tmp_path / f"{name}.eaf")))
    originals = sorted(shared.rglob("*.eaf"))
    assert len(originals) == 20
    for original in originals:
        copy = signscribe.save(found, tmp_path / original.name, add_to=original)
        assert without_ours(copy) == without_ours(original)
        assert tiers_of(copy)["signscribe-glosses"] == [(0.5, 1.25, "<b>&]]>"), (1.25, 3, "CL:1 go")]
        faults = []
        for path in (original, copy):  # Some older files fail the schema as they are.
            schema.validate(etree.parse(path))
            faults.append([error.message for error in schema.error_log])
        assert faults[0] == faults[1]


@pytest.mark.parametrize(
    ("name", "options", "sentences", "words"),
    [
        (
            "formats/elan/pdc_sample.eaf",
            {"gloss_tier": "Lexem_Gebärde_*", "sentence_tier": "Deutsche_*"},
            317,
            2184,
        ),
        (
            "formats/elan/pdc_sample.eaf",
            {"gloss_tier": "Lexeme_Sign_*", "sentence_tier": "Deutsche_*"},
            317,
            2184,
        ),
        ("formats/elan/weather_001.eaf", {}, 1, 10),
        ("formats/elan/poio_example.eaf", {"gloss_tier": "W-Words", "sentence_tier": "W-Spch"}, 15, 97),
        ("formats/elan/poio_turkish.eaf", {"gloss_tier": "P-Gloss", "sentence_tier": "P-Spch"}, 9, 136),
        (
            "formats/elan/speach_test2.eaf",
            {"gloss_tier": "Person1 (Chunk)", "sentence_tier": "*Utterance)"},
            8,
            12,
        ),
        ("msl", {"sentence_tier": "Myanmar Sign Text", "allow_missing": False}, 31, 32),
        ("msl", {"gloss_tier": "Myanmar Sign Text", "allow_missing": False}, 14, 31),
    ],
)
def test_real_files_import(shared, tmp_path, name, options, sentences, words):
    entries = signscribe.prepare(
        "elan", shared / name, tmp_path / "c.csv", **{"allow_missing": True} | options
    ).entries
    assert (len(entries), sum(len(entry.glosses) for entry in entries)) == (sentences, words)


def test_a_real_file_with_nothing_in_it_says_so(shared, tmp_path):
    with pytest.raises(SignscribeError, match="nothing to import: no annotation has any text"):
        signscribe.prepare("elan", shared / "formats/elan/readelan_no_annotations.eaf", tmp_path / "c.csv")


def test_the_command_writes_a_new_file_for_a_video_and_a_copy_for_an_elan_file(model_folder, video, tmp_path):
    mine = eaf(tmp_path / "mine.eaf", {"notes": [(0, 500, "A")]}, (f'MEDIA_URL="{video.as_uri()}"',))
    assert (
        command(
            "transcribe", model_folder, video, mine, "--format", "eaf", "--out", tmp_path / "out"
        ).returncode
        == 0
    )
    assert list(tiers_of(tmp_path / "out/mine.eaf")) == [
        "notes",
        "signscribe-glosses",
        "signscribe-confidence",
    ]
    (entry,) = signscribe.prepare(
        "elan", tmp_path / "out/sentence.eaf", tmp_path / "c.csv", gloss_tier="signscribe-glosses"
    ).entries
    assert (entry.path, entry.glosses) == (video, named(SENTENCE))
