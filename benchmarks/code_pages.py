"""Measures how often a manifest in a Windows code page is decoded exactly.

    python benchmarks/code_pages.py [tune]

Each line of code_page_words.txt is an encoding and one language's words. `tune` uses the words at even
indices, on which the detector was chosen. The default uses the others.
"""

import random
import sys
from collections import defaultdict
from pathlib import Path

from signscribe.formats.text import decode_text

MANIFEST_COUNT_BY_ROW_COUNT = {2: 25, 10: 25, 100: 25, 3000: 5}
PATH_TEMPLATES = ("sentences/test-{:03}.mp4", "videos\\S01_take{}.MOV", "{}.mp4")


def generate_manifest(words: list[str], row_count: int, rng: random.Random) -> str:
    """Return a manifest with at least one non-ASCII gloss, in a random layout."""
    text = ""
    while text.isascii():
        vocabulary = rng.sample(words, rng.randint(5, len(words)))
        convert_case = rng.choice([str.upper, str.upper, str.upper, str.lower])
        separator = rng.choice(",;")
        path_template = rng.choice(PATH_TEMPLATES)
        column_count = rng.choice([2, 4])
        max_gloss_count = rng.choice([1, 4, 7])
        rows = [["path", "glosses", "signer", "split"]]
        for index in range(row_count):
            glosses = " ".join(rng.choices(vocabulary, k=rng.randint(1, max_gloss_count)))
            rows.append([path_template.format(index), convert_case(glosses), f"P{index % 7}", "train"])
        text = "".join(separator.join(row[:column_count]) + "\r\n" for row in rows)
    return text


def main() -> None:
    first_index = 0 if sys.argv[1:] == ["tune"] else 1
    rng = random.Random(first_index)
    results = defaultdict(list)
    for line in Path(__file__).with_name("code_page_words.txt").read_text("utf-8").splitlines():
        encoding, *words = line.split()
        for row_count, manifest_count in MANIFEST_COUNT_BY_ROW_COUNT.items():
            for _ in range(manifest_count):
                text = generate_manifest(words[first_index::2], row_count, rng)
                is_exact = decode_text(Path("corpus.csv"), text.encode(encoding)).text == text
                for group in ("all", encoding, f"{row_count} rows"):
                    results[group].append(is_exact)
    for group, outcomes in sorted(results.items()):
        print(f"{group:>10} {sum(outcomes) / len(outcomes):4.0%} of {len(outcomes)}")


if __name__ == "__main__":
    main()
