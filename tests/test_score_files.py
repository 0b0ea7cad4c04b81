"""`score` on files in each format, and the report's page."""

import json
import random

import pytest
from helpers import command
from lxml import html

import signscribe
from signscribe import SignscribeError
from signscribe.scoring import Errors

STM = ";; comment\nb 1 y 0.0 1.79769e+308 <o,f0,male> Ä =A\na 1 x 0.0 1.79769e+308 NA 001 C\n"
CTM = "b 1 0.5 0.1 =A\na 1 10.0 0.5 X 0.9\na 1 2.0 0.5 NA\nb 1 0.0 0.1 Ä\n"
MANIFEST = "path,glosses\nclips/a.mp4,NA 001 C\nclips/b.mp4,Ä =A\n"
EXPECTED = Errors(5, 1, 1, 0)


def lines(**inputs):
    return "".join(
        json.dumps({"input": name, "glosses": [{"gloss": g, "start": t, "end": t + 1} for t, g in signs]})
        + "\n"
        for name, signs in inputs.items()
    )


@pytest.fixture
def score(tmp_path):
    def score(reference, hypothesis, suffixes=("txt", "txt"), **options):
        paths = [tmp_path / f"{name}.{suffix}" for name, suffix in zip(("ref", "hyp"), suffixes, strict=True)]
        for path, content in zip(paths, (reference, hypothesis), strict=True):
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return signscribe.score(*paths, **options)

    return score


@pytest.mark.parametrize(
    "reference",
    [
        STM,
        STM.replace("\n", "\r\n\r\n").encode("utf-16"),
        STM.replace("Ä", "A\u0308").replace(" ", "\t"),
        MANIFEST,
        MANIFEST.replace(",", ";").replace("/", "\\").encode("utf-8-sig"),
        "id|gloss\na|NA 001 C\nb|Ä =A\n",
    ],
)
@pytest.mark.parametrize(
    "hypothesis",
    [
        CTM,
        CTM.replace(".", ",").encode("utf-8-sig"),
        lines(**{"/x/b.mp4": enumerate(["Ä", "=A"]), "C:\\y\\a.MOV": enumerate(["NA", "X"])}),
        "input,gloss,start,end,confidence\nb.mp4,Ä,0,1,1\nb.mp4,'=A,1,2,1\na/1,NA,0,1,1\na/1,X,1,2,1\n",
        "id,glosses\nb,Ä =A\na,NA X\n",
        "b|Ä =A\na|NA X\n",
        "dev/b Ä =A\ndev/a\tNA X\n",
        "Ä =A (b)\nNA X (a)\n",
    ],
)
def test_every_format_gives_the_same_score(score, reference, hypothesis):
    report = score(reference, hypothesis)
    assert (report.overall, report.missing, report.unknown) == (EXPECTED, [], [])


@pytest.mark.parametrize(
    ("reference", "hypothesis", "expected"),
    [
        ("A B\nC\nD\n", "A B\n\nX\n\n\n", Errors(4, 1, 1, 0)),
        ("a NA 001 C\nb Ä =A\n", CTM, EXPECTED),
        ("A B\nC", "A B\n\n", Errors(3, 0, 1, 0)),
        ("A B\n\nC\n", "A B\nC\n", Errors(3)),
        ("u1 A B\nu2 C\n", "u2 C\nu1 A\n", Errors(3, 0, 1, 0)),
        ("ZEIT5 A\nZEIT5 C\n", "ZEIT5 A\nZEIT5 C\n", Errors(4)),
        ("他 今天 4 5 岁\n", "他 今天 4 5 岁\n", Errors(5)),
        (MANIFEST, "NA X\nÄ =A\n", EXPECTED),
    ],
)
def test_plain_lines(score, reference, hypothesis, expected):
    assert score(reference, hypothesis).overall == expected


@pytest.mark.parametrize(
    ("protocol", "expected"), [("plain", (0, 3)), ("phoenix2014", (1, 2)), ("phoenix2014t", (0, 3))]
)
def test_missing_and_unknown_ids_are_named(score, protocol, expected, caplog):
    report = score(STM, "b 1 0.0 1 Ä\nb 1 1.0 1 =A\nz 1 0.0 1 C\n", protocol=protocol)
    assert (report.overall, report.missing, report.unknown) == (Errors(5, *expected), ["a"], ["z"])
    assert "count as empty: a" in caplog.text


@pytest.mark.parametrize("reference", [STM, MANIFEST, "u1 NA 001 C\nu2 Ä =A\n", "a|NA 001 C\nb|Ä =A\n"])
@pytest.mark.parametrize("template", ["x1 {}\nx2 {}\n", "p|{}\nq|{}\n", "p\t{}\nq\t{}\n", "v/p,{}\nv/q,{}\n"])
def test_lines_with_unmatched_ids_are_not_paired_by_order(score, reference, template):
    with pytest.raises(SignscribeError, match="has none of the ids"):
        score(reference, template.format("NA 001 C", "Ä =A"))


@pytest.mark.parametrize(
    ("reference", "hypothesis", "expected"),
    [
        ("u1 A B\nu2 C\n", "A B\nC\n", Errors(3)),
        ("u1 A\nu2 B\nu3 C\n", "u3 C\nx1 A\nx2 B\n", Errors(3, 0, 2, 0)),
        ("IX1 GO\nIX2 EAT\n", "GO\nEAT\n", Errors(4, 0, 2, 0)),
        ("1 A\n2 B\n", "1 A\nB\n", Errors(4, 0, 1, 0)),
    ],
)
def test_ids_are_told_from_numbered_glosses(score, reference, hypothesis, expected):
    assert score(reference, hypothesis).overall == expected


@pytest.mark.parametrize("separator", "|,;\t")
def test_headerless_table_is_ids_and_glosses(score, separator):
    reference = f"a/one{separator}ONE TWO\na/two{separator}THREE\n"
    for title in ("", f"sep={separator}\n", f"March test set{separator}\n\n"):
        report = score(title + reference, "a/two|THREE\na/one|ONE\n", ("csv", "txt"))
        assert (report.overall, report.missing) == (Errors(3, 0, 1, 0), [])
    with pytest.raises(SignscribeError, match="expected a header row"):
        score(f"video_id{separator}words\n{reference}", "a/one|ONE\n", ("csv", "txt"))


@pytest.mark.parametrize(
    ("reference", "hypothesis", "expected"),  # The counts are sclite's, except for the literal gloss {X}.
    [
        ("<male> A", "A", Errors(1)),
        ("<o,f0,male> A <unk>", "A", Errors(2, 0, 1, 0)),
        ("A { B / C D / @ } E", "A E", Errors(2)),
        ("A { B / C D / @ } E", "A C D E", Errors(4)),
        ("A { B / @ } E", "A X E", Errors(2, 0, 0, 1)),
        ("A {B/C} E", "A C E", Errors(3)),
        ("A { B / { C / D } } E", "A D E", Errors(3)),
        ("A { B / } C", "A C", Errors(3, 0, 1, 0)),
        ("{ A / B C }", "", Errors(1, 0, 1, 0)),
        ("A (B) C", "A C", Errors(3, 0, 1, 0)),
        ("A/B {X}", "A/B {X}", Errors(2)),
    ],
)
def test_stm_labels_and_alternations_are_not_words(score, reference, hypothesis, expected):
    assert score(f"a 1 x 0.0 9.0 {reference}\n", f"a|{hypothesis}\n").overall == expected


def test_alternations_are_compared_under_the_protocol(score):
    assert score("a 1 x 0.0 9.0 { SUED / nord }\n", "a|loc-NORD\n", protocol="phoenix2014").wer == 0


def test_unclosed_alternation_names_its_line(score):
    with pytest.raises(SignscribeError, match="line 1: an alternation opens with"):
        score("a 1 x 0.0 9.0 { A / B\n", "a|A\n")


def test_glosses_in_an_ignored_segment_do_not_count(score):
    reference = "a 1 x 0.0 2.0 A\na 1 x 2.0 4.0 <o> ignore_time_segment_in_scoring\n"
    assert score(reference, "a 1 1.0 0.5 A\na 1 3.0 0.5 X\n").overall == Errors(1)


@pytest.mark.parametrize("reference", [STM, MANIFEST])
def test_written_ctm_gives_the_same_score(score, tmp_path, reference):
    path = score(reference, CTM).write_ctm(tmp_path / "out.ctm")
    assert [line.split()[-1] for line in path.read_text("utf-8").splitlines()] == ["NA", "X", "Ä", "=A"]
    assert signscribe.score(tmp_path / "ref.txt", path).overall == EXPECTED


def test_channels_are_scored_apart(score):
    report = score("r A x 0.0 5.0 ONE\nr B y 0.0 5.0 TWO\n", "r B 1.0 1.0 ONE\nr A 1.0 1.0 ONE\n")
    assert report.signers == {"x": Errors(1), "y": Errors(1, 1)}


def test_a_corpus_own_files_bring_its_protocol(score, tmp_path):
    assert score("id|folder|signer|annotation\na|a/1/*.png|x|NORD\n", "a 1 0.0 1 loc-NORD\n").wer == 0
    (reference := tmp_path / "PHOENIX-2014-T-groundtruth-dev.stm").write_text("a 1 x 0.0 9.0 NORD\n")
    assert signscribe.score(reference, tmp_path / "hyp.txt").protocol == "phoenix2014t"


def test_an_empty_hypothesis_deletes_everything(score):
    assert score(STM, "", ("stm", "ctm")).overall == Errors(5, 0, 5, 0)


def test_a_manifest_brings_its_protocol_and_its_test_rows(score):
    manifest = "id,path,glosses,split,protocol\na,a,NORD,test,phoenix2014\nb,b,X Y,train,phoenix2014\n"
    found = "a 1 0.0 1 loc-NORD\nb 1 0.0 1 X\n"
    assert score(manifest, found).overall == Errors(1)
    assert score(manifest, found, protocol="plain").overall == Errors(1, 1)
    assert score(manifest, found, split="train").overall == Errors(2, 0, 1)


def test_a_long_recording_is_shared_out_among_its_spans(score):
    found = lines(**{"talk.mp4": [(0, "A"), (1, "B"), (4, "X"), (6, "C")]})
    spans = "path,glosses,start,end\ntalk.mp4,A B,0,2\ntalk.mp4,C,6,8\n"
    assert score(spans, found).overall == score(spans, spans).overall == Errors(3)
    # sclite counts a gloss between two segments.
    assert score("talk 1 x 0.0 2.0 A B\ntalk 1 x 6.0 8.0 C\n", found).overall == Errors(3, 0, 0, 1)


def test_recordings_of_one_name_are_told_apart_by_their_folders(score):
    manifest = "path,glosses\nx/a.mp4,A\ny/a.mp4,B\n"
    assert score(manifest, lines(**{"/d/y/a.mp4": [(0, "B")], "/d/x/a.mp4": [(0, "A")]})).overall == Errors(2)
    with pytest.raises(SignscribeError, match=r"could be x/a\.mp4 or y/a\.mp4"):
        score(manifest, "a 1 0.0 1 A\n")


@pytest.mark.parametrize(
    ("reference", "hypothesis", "cause"),
    [
        (STM + "a 1 x 0.0 9.0 B\n", CTM, "line 3 and line 4 both give a"),
        (STM, "id,glosses\na,A\na,B\n", "row 2 and row 3 both give a"),
        (STM, CTM + "b 1 soon 0.1 C\n", "line 5 should have an id"),
        (STM, "q 1 0.0 1 A\n", "none of the ids"),
        (STM, '{"input": "a"}', "missing required field `glosses`"),
        (STM, "a.mp4\n    0.10     0.50   0.99  NA\n", "--format json"),
        ("A\nB\nC\n", "A\nB\n", "has 3 sentences to score .* has 2"),
        ("", CTM, "holds no sentences"),
    ],
)
def test_what_cannot_be_scored_names_the_cause(score, reference, hypothesis, cause):
    with pytest.raises(SignscribeError, match=cause):
        score(reference, hypothesis)


def test_the_interval_is_that_of_resampled_sentences(score):
    rng = random.Random(0)
    wrong = [rng.random() < 0.2 for _ in range(400)]
    report = score("A\n" * 400, "".join("X\n" if one else "A\n" for one in wrong))
    margin = 196 * (report.wer / 100 * (1 - report.wer / 100) / 400) ** 0.5
    assert report.interval == pytest.approx((report.wer - margin, report.wer + margin), abs=0.5)
    assert score("A\n", "B\n").interval is None


def test_markup_stays_text_in_a_page_that_needs_nothing_else(score, tmp_path):
    evil = "<script>alert(1)</script><img/src=//x>"
    report = score(
        f"id,glosses,signer\n{evil},{evil} B,{evil}\nb,B,x\n", f"id,glosses\n{evil},{{{{7*7}}}} B\n"
    )
    page = html.parse(report.write_page(tmp_path / "report")).getroot()
    assert not page.xpath("//script | //img | //link | //@src | //@href")
    assert page.text_content().count(evil) == 6
    assert "{{7*7}}" in page.text_content()
    with pytest.raises(SignscribeError, match="already exists"):
        report.write_page(tmp_path / "report")


def test_the_command_needs_no_network_library(tmp_path):
    (tmp_path / "ref.stm").write_text(STM, encoding="utf-8")
    (tmp_path / "hyp.ctm").write_text(CTM, encoding="utf-8")
    block = "import sys; sys.modules.update(dict.fromkeys(['torch', 'av', 'cv2', 'openvino']))"
    result = command("score", "ref.stm", "hyp.ctm", "--json", "--report", "out", before=block, cwd=tmp_path)
    report = json.loads(result.stdout)
    assert (report["wer"], report["signers"]["y"]["wer"], len(report["clips"])) == (40, 0, 2)
    assert (tmp_path / "out/index.html").exists()
