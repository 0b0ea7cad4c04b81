import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from signscribe import SignscribeError
from signscribe.core.types import Clip, Sample
from signscribe.corpus.manifest import read_manifest
from signscribe.corpus.validation import hold_out

CLEAN = "path,glosses,signer,split,start\nclips/ä.mp4,NA 001 =A,007,train,1.5\nclips/b.mp4,Ä 谢谢,x,dev,\n"


@pytest.fixture
def read(tmp_path):
    (tmp_path / "clips").mkdir()
    (tmp_path / "clips/ä.mp4").touch()
    (tmp_path / "clips/b.mp4").touch()

    def read(content, **options):
        (tmp_path / "corpus.csv").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_manifest(tmp_path / "corpus.csv", **options)

    return read


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace(",", ";").replace("1.5", "1,5"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace(",", "|"),
        CLEAN.replace(",", ", "),
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", ",,\n,,,,,,\n\n"),
        CLEAN.replace("path,glosses", " Path ,GLOSSES"),
        CLEAN.replace("clips/", "clips\\"),
        CLEAN.replace("NA 001 =A", '" NA  001\u00a0=A "'),
        CLEAN.replace("dev", "Validation"),
        CLEAN.replace("start\n", "start,notes\n"),
        "My recordings; March\n\n" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        unicodedata.normalize("NFD", CLEAN),
    ],
)
def test_a_manifest_reads_the_same_however_it_was_saved(read, content):
    manifest = read(content)
    assert manifest.problems == []
    assert [(s.clip.path.name, s.glosses, s.signer, s.split, s.clip.start) for s in manifest.samples] == [
        ("ä.mp4", ("NA", "001", "=A"), "007", "train", 1.5),
        ("b.mp4", ("Ä", "谢谢"), "x", "dev", 0),
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "It is empty"),
        ("file,sentence\na,b\n", "columns path and glosses. It begins 'file,sentence'"),
        ('path,glosses\nclips/b.mp4,"A\nclips/b.mp4,B\n', "line 2 has a quotation mark"),
        ("path,glosses,glosses\n", "two columns are called 'glosses'"),
    ],
)
def test_an_unreadable_manifest_names_the_cause(read, content, cause):
    with pytest.raises(SignscribeError, match=f"corpus.csv: .*{cause}"):
        read(content)


@pytest.mark.parametrize(
    ("column", "cell", "expected"),
    [
        ("region", "700 350 240 180", (700, 350, 240, 180)),
        ("Region", '"0.5, 0, 0.5, 1"', (0.5, 0, 0.5, 1)),
        *(("region", cell, None) for cell in ("", "North", "3", "3.1", '"3,1"', "Zone 1 2 3 4")),
        ("religion", "none", None),
    ],
)
def test_only_coordinates_are_a_region(read, column, cell, expected):
    manifest = read(f"path,glosses,{column}\nclips/b.mp4,A,{cell}\n")
    assert manifest.problems == []
    assert (manifest.samples[0].clip.region, manifest.samples[0].clip.person) == (expected, "auto")


@pytest.mark.parametrize("cell", ["1 2 3", "0 0 0 10", "-5 0 10 10", "0,5;0;0,5;1"])
def test_invalid_region_is_a_row_problem(read, cell):
    (problem,) = read(f'path,glosses,region\nclips/b.mp4,A,"{cell}"\n').problems
    assert problem.row == 2
    assert "region must be LEFT,TOP,WIDTH,HEIGHT" in problem.message


def test_every_problem_is_found_by_row(read):
    manifest = read(
        "id,path,glosses,split,start,end,fps\n"
        "a,clips/b.mp4,A\n"
        "a,clips/b.mp4,B\n"
        "\n"
        "c,gone.mp4,,tset\n"
        "d,clips/b.mp4,A,,3,2\n"
        "e,clips/b.mp4,A,,0:01,,0\n"
        "f,clips/b.mp4,A,,,,,B\n"
    )
    assert [sample.id for sample in manifest.samples] == ["a"]
    expected = [
        (3, "already used by row 2"),
        (5, "not 'tset'"),
        (5, "no glosses"),
        (5, "gone.mp4: No such file"),
        (6, "before end"),
        (7, "start must be a plain number"),
        (7, "fps must be from"),
        (8, "more cells"),
    ]
    for problem, (row, cause) in zip(manifest.problems, expected, strict=True):
        assert problem.row == row
        assert cause in problem.message


def test_a_misspelt_split_column_cannot_leak_test_rows(read):
    (problem,) = read("path,glosses,splits\nclips/b.mp4,A,test\n").problems
    assert problem.fatal
    assert "Should it be 'split'" in problem.message


@given(
    st.lists(
        st.tuples(st.sampled_from("wxyz"), st.text("ABCDEF", min_size=1, max_size=3)), min_size=1, max_size=19
    ),
    st.integers(0, 9),
)
def test_validation_takes_at_most_half_and_no_gloss_whole(rows, seed):
    samples = [
        Sample("", Clip(None), tuple(glosses), signer, row=row) for row, (signer, glosses) in enumerate(rows)
    ]
    held = hold_out(samples, seed)
    assert len(held) <= len(samples) / 2
    left = {gloss for sample in samples if sample.row not in held for gloss in sample.glosses}
    lost = [gloss for sample in samples for gloss in sample.glosses if gloss not in left]
    assert len(lost) <= 0.05 * sum(len(sample.glosses) for sample in samples)


@pytest.mark.parametrize(("signers", "expected"), [(5, 20), (2, 10)])
def test_validation_takes_whole_signers_when_there_are_enough(signers, expected):
    samples = [Sample("", Clip(None), ("A",), str(row % signers), row=row) for row in range(100)]
    held = hold_out(samples, 0)
    assert len(held) == expected
    assert (len({row % signers for row in held}) == 1) == (signers == 5)
