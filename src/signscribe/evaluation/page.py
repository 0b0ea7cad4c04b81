"""A report as one HTML page that needs nothing else: no script, font or picture."""

from collections import Counter, defaultdict
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, StrictUndefined

from signscribe.evaluation.report import RESAMPLES, Report
from signscribe.formats.replacing import claim
from signscribe.scoring import Errors

_CONFUSIONS, _SENTENCES, _GLOSSES_AT_FIRST = 20, 50, 20


def page_path(out: Path) -> Path:
    return out if out.suffix.lower() in (".html", ".htm") else out / "index.html"


def write_page(report: Report, out: Path, overwrite: bool) -> Path:
    output = claim(page_path(out), overwrite)
    pairs = Counter(pair for clip in report.clips for pair in clip.pairs)
    glosses: dict[str, Errors] = defaultdict(Errors)
    for (expected, found), count in pairs.items():
        glosses[expected or found or ""] += Errors.of([(expected, found)] * count)
    wrong = [clip for clip in report.clips if clip.errors.total]
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    page = environment.from_string(files(__package__).joinpath("page.html").read_text("utf-8")).render(
        report=report,
        resamples=RESAMPLES,
        glosses=sorted(glosses.items(), key=lambda item: (-item[1].total, -item[1].words, item[0])),
        at_first=_GLOSSES_AT_FIRST,
        confusions=[(a, b, n, glosses[a].words) for (a, b), n in pairs.most_common() if a and b and a != b][
            :_CONFUSIONS
        ],
        wrong=len(wrong),
        worst=sorted(wrong, key=lambda clip: (-clip.errors.total, clip.errors.words))[:_SENTENCES],
    )
    output.write_text(page.encode(errors="replace").decode())
    return output.path
