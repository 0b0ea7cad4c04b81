"""The public corpora's layouts, and a folder per sign. ELAN has its own tests."""

import json
from collections import Counter
from itertools import product

import pytest
from helpers import QUICK, command, read_rows, save_frames

import signscribe
from signscribe import SignscribeError
from signscribe.corpus.importing.ustc_csl import unseen_sentences
from signscribe.corpus.manifest import read_manifest
from signscribe.demo.drawing import pictures
from signscribe.demo.motion import SIGNERS, perform


def touch(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


@pytest.fixture
def prepare(tmp_path):
    def prepare(kind, source, **options):
        manifest = read_manifest(
            signscribe.prepare(kind, source, tmp_path / "out/c.csv", overwrite=True, **options).path
        )
        assert manifest.problems == []
        return manifest.samples

    return prepare


@pytest.fixture
def phoenix(tmp_path):
    release = tmp_path / "downloads/phoenix2014-release"
    for folder, mark, signer in (("multisigner", "", "04"), ("signerindependent-SI5", ".SI5", "05")):
        for split in ("train", "dev", "test"):
            row = f'{split}-{signer}|{split}-{signer}/1/*.png|Signer{signer}|"A  loc-B '
            root = release / f"phoenix-2014-{folder}"
            touch(
                root / f"annotations/manual/{split}{mark}.corpus.csv", f"id|folder|signer|annotation\n{row}\n"
            )
            touch(
                release
                / f"phoenix-2014-multisigner/features/fullFrame-210x260px/{split}/{split}-{signer}/1/0.png"
            )
    return release


@pytest.mark.parametrize(
    "place",
    [
        "../..",
        ".",
        "*multisigner",
        "*multisigner/features/*",
        "*multisigner/annotations/manual/dev.corpus.csv",
    ],
)
def test_phoenix_is_found_from_any_depth(prepare, phoenix, place):
    samples = prepare("phoenix2014", next(phoenix.glob(place)) if "*" in place else phoenix / place)
    assert [(s.id, s.split, s.signer) for s in samples] == [
        (f"{s}-04", s, "Signer04") for s in ("train", "dev", "test")
    ]
    assert {(s.glosses, s.protocol, s.clip.fps, s.clip.path.name) for s in samples} == {
        (('"A', "loc-B"), "phoenix2014", 25, "1")
    }


def test_a_crowded_downloads_folder_with_both_corpora(prepare, phoenix):
    touch(phoenix.parent / "PHOENIX-2014-T.dev.corpus.csv")
    for number in range(320):
        touch(phoenix.parent / f"{number}/paper.pdf")
    assert len(prepare("phoenix2014", phoenix.parent)) == 3


def test_si5_by_name_or_by_its_folder(prepare, phoenix):
    for samples in (
        prepare("phoenix2014", phoenix, variant="si5"),
        prepare("phoenix2014", *phoenix.glob("*SI5")),
    ):
        assert [sample.id for sample in samples] == ["train-05", "dev-05", "test-05"]


def test_2014t_has_no_inner_folder_and_may_be_resized(prepare, tmp_path):
    root = tmp_path / "v3/PHOENIX-2014-T"
    for part, gloss in (("train", "A"), ("train-complex-annotation", "loc-A"), ("test", "A")):
        table = "name|video|start|end|speaker|orth|translation\n"
        table += f"{part[:4]}|x/1/*.png|-1|-1|Signer01|{gloss}|schön\n"
        touch(root / f"annotations/manual/PHOENIX-2014-T.{part}.corpus.csv", table)
        touch(root / f"features/fullFrame-256x256px/{part[:5]}/{part[:4]}/images0001.png")
    assert [(s.glosses, s.protocol) for s in prepare("phoenix2014t", tmp_path)] == [
        (("A",), "phoenix2014t")
    ] * 2
    assert prepare("phoenix2014t", root, variant="complex")[0].glosses == ("loc-A",)


def test_missing_media_are_listed_and_fail(phoenix, tmp_path):
    next(phoenix.glob("*/features/*/dev/dev-04/1/0.png")).unlink()
    out = tmp_path / "c.csv"
    with pytest.raises(SignscribeError, match=r"(?s)1 of 3 rows are missing.*dev-04/1: no frames"):
        signscribe.prepare("phoenix2014", phoenix, out)
    assert not out.exists()
    assert len(signscribe.prepare("phoenix2014", phoenix, out, allow_missing=True).entries) == 3
    assert (
        len(signscribe.prepare("phoenix2014", phoenix, out, skip_missing=True, overwrite=True).entries) == 2
    )


def test_only_a_manifest_is_ever_replaced(phoenix, tmp_path):
    for file in (next(phoenix.glob("*/*/*/dev.corpus.csv")), touch(tmp_path / "notes.csv", "mine")):
        before = file.read_bytes()
        with pytest.raises(SignscribeError, match="Choose another name"):
            signscribe.prepare("phoenix2014", phoenix, file, overwrite=True)
        assert file.read_bytes() == before


@pytest.mark.parametrize(
    ("kind", "options", "cause"),
    [
        ("phoenix2014", {"gloss_tier": "x"}, "takes no --gloss-tier"),
        ("phoenix2014", {"variant": "x"}, "multisigner or si5, not 'x'"),
        ("phoenix2014", {"test": "Signer04"}, "splits of its own"),
        ("csl-daily", {}, "video_map.txt is not in it"),
        ("ustc-csl", {}, "corpus.txt is not in it"),
    ],
)
def test_a_wrong_option_or_kind_is_named(prepare, phoenix, kind, options, cause):
    with pytest.raises(SignscribeError, match=cause):
        prepare(kind, phoenix, **options)


def test_csl_daily_loads_no_pickle_and_mends_its_one_wrong_name(prepare, tmp_path):
    names = ["S000007_P0003_T00", "S000020_P0004_T00"]
    labels = tmp_path / "CSL-Daily/sentence_label"
    touch(labels / "csl2020ct_v2.pkl", "not a pickle")
    touch(labels / "split_1.txt", f"name|split\nS000005_P0004_T00|train\n{names[1]}|test")
    touch(
        labels / "video_map.txt",
        "index|name|length|gloss|char\r\n" + "".join(f'0|{n}|9|他 4|" 他\r\n' for n in names),
    )
    for name in names:
        touch(tmp_path / f"CSL-Daily/sentence/frames_512x512/{name}/000000.jpg")
    assert [(s.id, s.signer, s.split, s.glosses) for s in prepare("csl-daily", tmp_path)] == [
        (names[0], "P0003", "train", ("他", "4")),
        (names[1], "P0004", "test", ("他", "4")),
    ]


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        ("phoenix2014", {"train": (5672, 65227), "dev": (540, 5540), "test": (629, 6504), "types": 1231}),
        ("phoenix2014t", {"train": (7096, 55247), "dev": (519, 3748), "test": (642, 4264), "types": 1085}),
    ],
)
def test_real_phoenix_annotations(shared, tmp_path, kind, expected):
    _, *rows = read_rows(
        signscribe.prepare(kind, shared / "formats", tmp_path / "c.csv", allow_missing=True).path
    )
    sentences = {
        split: [row[2].split() for row in rows if row[4] == split] for split in ("train", "dev", "test")
    }
    counts = {split: (len(found), sum(map(len, found))) for split, found in sentences.items()}
    assert counts | {"types": len({gloss for one in sentences["train"] for gloss in one})} == expected


def test_real_csl_lists(shared, tmp_path):
    daily = signscribe.prepare("csl-daily", shared / "formats", tmp_path / "a.csv", allow_missing=True)
    assert len(daily.entries) == 2000
    ustc = signscribe.prepare(
        "ustc-csl", shared / "formats", tmp_path / "b.csv", variant="sentences", allow_missing=True
    )
    assert {entry.path.parent.name for entry in ustc.entries if entry.split == "test"} == {
        f"{number:06}" for number in (46, 49, 67, 69, 96, 97)
    }


def ustc(folder, sentences, signers, takes):
    touch(folder / "dictionary.txt", "000000\t他\n000001\t同学\n000002\t警察（公安、民警）\n000003\t他同\n")  # noqa: RUF001
    touch(
        folder / "corpus.txt",
        "\ufeff" + "".join(f"{n:06} 他同学{'警察' if n % 2 else '民警'}\n" for n in range(100)),
    )
    for n, signer, take in product(sentences, signers, takes):
        touch(folder / f"color/{n:06}/P{signer:02}_s{n // 10 + 1}_{n % 10:02}_{take}._color.avi")
    return folder


@pytest.mark.parametrize(
    ("variant", "expected"),
    [
        ("signers", {"train": 20_000, "test": 5000}),
        ("sentences", {"train": 4700, "test": 300}),
        ("lshan", {"train": 17_000, "dev": 2000, "test": 6000}),
    ],
)
def test_the_sizes_of_ustc_splits(tmp_path, variant, expected):
    prepared = signscribe.prepare(
        "ustc-csl", ustc(tmp_path, [], [], []), tmp_path / "c.csv", variant=variant, allow_missing=True
    )
    assert Counter(entry.split for entry in prepared.entries) == expected
    shared_signers = len({(e.signer, e.split) for e in prepared.entries}) > 50
    assert shared_signers == (variant == "sentences")


def test_ustc_sentences_are_divided_into_the_dictionarys_words(prepare, tmp_path):
    root = ustc(tmp_path / "CSL", [0, 99], [40, 41], [0])
    assert [(s.id, s.split, s.glosses) for s in prepare("ustc-csl", root / "color")] == [
        (f"P{signer}_{sentence}_0", split, ("他", "同学", "警察"))
        for sentence in ("s1_00", "s10_09")
        for signer, split in ((40, "train"), (41, "test"))
    ]
    (root / "color/000099/P41_s10_09_0._color.avi").unlink()
    with pytest.raises(SignscribeError, match="P41_s10_09_0"):
        prepare("ustc-csl", root)
    touch(root / "color/000099/P41_s10_09_0_color/1.jpg")
    assert prepare("ustc-csl", root)[-1].clip.fps == 25


def test_unseen_sentences_have_no_unseen_word():
    assert unseen_sentences({0: ("A",), 1: ("B",), 2: ("A", "B"), 3: ("C",), 4: ("A",)}) == {2, 4}


@pytest.mark.parametrize(
    ("layout", "options", "signer", "split"),
    [
        ("{}/1.mp4", {}, "", "train"),
        ("archive/signs/{}/1.MOV", {"test": "*.MOV"}, "", "test"),
        ("val/{}/take/1.png", {"fps": 10}, "", "dev"),
        ("{}/Test/1.pose", {}, "", "test"),
        ("ana/{}/1.mp4", {"variant": "signer/sign", "dev": "ana"}, "ana", "dev"),
    ],
)
def test_a_folder_per_sign(prepare, tmp_path, layout, options, signer, split):
    for sign in ("=A", "001", "GOOD MORNING", "TRAIN"):
        touch(touch(tmp_path / "mine" / layout.format(sign)).with_name("._1.mp4"))
    touch(tmp_path / "mine/README.txt")
    samples = prepare("folders", tmp_path / "mine", **options)
    assert [(s.glosses, s.signer, s.split) for s in samples] == [
        ((gloss,), signer, split) for gloss in ("001", "=A", "GOOD_MORNING", "TRAIN")
    ]
    assert not any(cell.startswith("=") for row in read_rows(tmp_path / "out/c.csv") for cell in row)


def test_signs_and_signers_are_told_apart_or_asked_for(prepare, tmp_path):
    for sign, number in product("AB", "12"):
        touch(tmp_path / f"clear/{sign}/signer{number}/1.mp4")
        touch(tmp_path / f"unclear/{sign}/x{number}/1.mp4")
    assert {s.signer for s in prepare("folders", tmp_path / "clear")} == {"signer1", "signer2"}
    with pytest.raises(SignscribeError, match="--variant signer/sign"):
        prepare("folders", tmp_path / "unclear")


@pytest.mark.parametrize("folders", [("signer1", "signer2"), ("train", "test")])
def test_signers_and_splits_are_never_taken_for_signs(prepare, tmp_path, folders):
    for folder in folders:
        touch(tmp_path / f"flat/{folder}/1.mp4")
        touch(tmp_path / f"one/{folder}/HELLO/1.mp4")
    assert {sample.glosses for sample in prepare("folders", tmp_path / "one")} == {("HELLO",)}
    with pytest.raises(SignscribeError, match="name no signs"):
        prepare("folders", tmp_path / "flat")


def test_a_drawn_corpus_laid_out_like_phoenix_goes_from_download_to_score(tmp_path):
    root = tmp_path / "phoenix2014-release/phoenix-2014-multisigner"
    for split, sentence in (("train", "loc-DEMI __PU__ HUPA"), ("dev", "HUPA DEMI"), ("test", "DEMI FONA")):
        folder = root / f"features/fullFrame-210x260px/{split}/{split}-0"
        folder.mkdir(parents=True)
        signs = sentence.replace("loc-", "").replace("__PU__", "").split()
        save_frames(
            folder / "1",
            (frame[::2, 30:450:2].copy() for frame in pictures(perform(signs, SIGNERS["fern"], 0, rate=25))),
        )
        touch(
            root / f"annotations/manual/{split}.corpus.csv",
            f"id|folder|signer|annotation\n{split}-0||Signer01|{sentence}\n",
        )
    assert command("prepare", "phoenix2014", ".", "--out", "c.csv", cwd=tmp_path).returncode == 0
    model = signscribe.train(tmp_path / "c.csv", tmp_path / "model", settings=QUICK)
    assert "loc-DEMI" in model.vocabulary
    options = ("--json", "--report", "report", "--ctm", "test.ctm")
    report = json.loads(command("evaluate", "model", "c.csv", *options, cwd=tmp_path).stdout)
    assert (report["protocol"], report["words"], report["unseen_glosses"]) == ("phoenix2014", 2, {"FONA": 1})
    assert "FONA" in (tmp_path / "report/index.html").read_text(encoding="utf-8")
    assert signscribe.score(tmp_path / "c.csv", tmp_path / "test.ctm").as_dict()["clips"] == report["clips"]
