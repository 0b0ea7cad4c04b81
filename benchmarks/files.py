"""Time scoring, importing and writing: files.py FORMATS MODEL VIDEO...

FORMATS is a folder of real annotation and scoring files. The videos are joined into one long recording.
NIST's sclite (Debian's sctk) is the peer for scoring, if it is installed. Use an idle machine.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path

from speed import OURS, timed

from signscribe.core.types import Clip
from signscribe.features.spans import each_span
from signscribe.media import read_frames
from signscribe.media.writing import write_timed

SCORED = {
    "PHOENIX-2014T dev": ("phoenix2014t/*dev.stm", "rwth-2014t-dev.ctm", "phoenix2014t"),
    "PHOENIX-2014 test": ("phoenix2014/*test.stm", "c2slr-2014-test.ctm", "phoenix2014"),
    "CSL-Daily test": ("csl-daily/*test.stm", "c2slr-csldaily-test.ctm", "plain"),
}
IN_PYTHON = """
import time
from signscribe import load, prepare, save, score
{before}
started = time.perf_counter()
{call}
print(time.perf_counter() - started)
"""


def row(name, command, call, peer=None, before="", repeats=3):
    """Python runs in a process of its own, since a child's peak memory starts at its parent's."""
    seconds, memory = timed([*OURS, *command], repeats)
    script = IN_PYTHON.format(before=before, call=call)
    in_python = float(subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout)
    other = f"{timed(peer, repeats)[0]:.2f}" if peer else ""
    print(f"| {name} | {seconds:.2f} | {in_python:.2f} | {other} | {memory:.0f} |", flush=True)


def repeated(source, target, copies):
    """Sorted by id, as sclite needs."""
    lines = sorted(source.read_text("utf-8").splitlines(), key=lambda line: line.split()[0])
    with target.open("w", encoding="utf-8") as file:
        file.writelines(f"c{number:03}{line}\n" for number in range(copies) for line in lines)
    return str(target)


def scoring(formats, scratch):
    for name, copies in (*((name, 1) for name in SCORED), ("CSL-Daily test", 50)):
        stm, ctm, protocol = SCORED[name]
        stm = repeated(next(formats.glob(stm)), scratch / "ref.stm", copies)
        ctm = repeated(formats / "scoring" / ctm, scratch / "hyp.ctm", copies)
        sclite = ["sctk", "sclite", "-h", ctm, "ctm", "-r", stm, "stm", "-f", "0", "-o", "sum", "stdout"]
        row(
            f"`score`, {name}" + f" × {copies}" * (copies > 1),
            ["score", stm, ctm, "--protocol", protocol],
            f"score({stm!r}, {ctm!r}, protocol={protocol!r}).wer",
            sclite if shutil.which("sctk") else None,
        )


def importing(formats, scratch):
    (scratch / "elan").mkdir()
    text, out = (formats / "elan/pdc_sample.eaf").read_text("utf-8"), str(scratch / "corpus.csv")
    for number in range(100):
        (scratch / f"elan/{number}.eaf").write_text(text.replace("1413703_", f"{number}_"), "utf-8")
    tiers = {"gloss_tier": "Lexem_Geb*", "sentence_tier": "Deutsche*"}
    for name, kind, source, options in (
        ("PHOENIX-2014T", "phoenix2014t", formats, {}),
        ("the DGS file", "elan", scratch / "elan/0.eaf", tiers),
        ("100 copies of it", "elan", scratch / "elan", tiers),
    ):
        typed = [f"--{key.replace('_', '-')}={value}" for key, value in options.items()]
        row(
            f"`prepare`, {name}",
            ["prepare", kind, source, "--out", out, "--allow-missing", "--overwrite", *typed],
            f"prepare({kind!r}, {str(source)!r}, {out!r}, allow_missing=True, overwrite=True, **{options})",
        )


def writing(model, long, scratch):
    for suffix, skeleton in (("eaf", False), ("mp4", False), ("mp4", True)):
        by_command, by_python = (
            str(scratch / f"{name}-{skeleton}.{suffix}") for name in ("command", "python")
        )
        row(
            f"`transcribe` to {suffix}" + " with `--skeleton`" * skeleton,
            ["transcribe", model, long, "--out", by_command, *["--skeleton"] * skeleton],
            f"save(model.transcribe({str(long)!r}), {by_python!r}, skeleton={skeleton})",
            before=f"model = load({model!r})",
            repeats=1,
        )


def spans(long):
    def decode(_, clip):
        return sum(1 for _ in read_frames(clip))

    count = decode(0, Clip(long))
    clips = [Clip(long, start, start + 2) for start in range(0, count // 30 - 1, 2)]
    for name, work in {
        f"\nDecoding its {count} frames whole": lambda: decode(0, Clip(long)),
        f"As {len(clips)} spans": lambda: list(each_span(decode, clips)),
        "Seeking to each": lambda: [decode(0, clip) for clip in clips],
    }.items():
        started = time.perf_counter()
        work()
        print(f"{name}: {time.perf_counter() - started:.1f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("formats", type=Path)
    parser.add_argument("model")
    parser.add_argument("videos", nargs="+", type=Path)
    arguments = parser.parse_args()
    print("| What | Command, s | Python, s | sclite, s | Peak MB |\n" + "|---" * 5 + "|")
    with tempfile.TemporaryDirectory() as folder:
        scratch, long = Path(folder), Path(folder, "long.mp4")
        scoring(arguments.formats, scratch)
        importing(arguments.formats, scratch)
        frames = (frame.pixels() for video in arguments.videos for frame in read_frames(Clip(video)))
        write_timed(long, ((n / 30, frame) for n, frame in enumerate(islice(frames, 1800))), 30, "veryfast")
        writing(arguments.model, long, scratch)
        spans(long)


if __name__ == "__main__":
    main()
