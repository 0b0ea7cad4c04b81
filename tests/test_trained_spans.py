"""A model's own record of what it was trained on, as `evaluate` uses it."""

import shutil

from helpers import QUICK, read_rows, write_rows

import signscribe


def test_overlap_follows_the_model_across_manifests_and_further_training(small_corpus, tmp_path, caplog):
    header, first, second, third, dev, *_ = read_rows(small_corpus)
    shutil.copy(small_corpus.with_name(first[0]), small_corpus.with_name("copy.pose"))
    rows = [("copy.pose", *first[1:]), second, third, dev]
    test_manifest = write_rows(
        small_corpus.with_name("test.csv"), [header, *([*row[:3], "test"] for row in rows)]
    )

    def train(name, rows, **options):
        manifest = write_rows(small_corpus, [header, *rows])
        return signscribe.train(manifest, tmp_path / name, **{"settings": {"training.steps": 1}} | options)

    base = train("base", [first, [*dev[:3], "dev"]], settings=QUICK | {"training.steps": 1})
    assert "learned nothing in training" in caplog.messages[-1]
    assert signscribe.evaluate(base, test_manifest).overlapping_ids == ["copy.pose"]
    assert signscribe.evaluate(base, small_corpus, "train").overlapping_rows == 1
    assert signscribe.evaluate(base, small_corpus, "dev").overlapping_rows == 0

    adapted = train("adapted", [second], from_model=tmp_path / "base")
    assert signscribe.evaluate(adapted, test_manifest).overlapping_ids == ["copy.pose", second[0]]
    assert signscribe.evaluate(base, small_corpus, "train").overlapping_rows == 0
