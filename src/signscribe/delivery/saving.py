"""One transcript in any format."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from signscribe.core.errors import SignscribeError
from signscribe.core.types import VIDEOS, Transcript
from signscribe.formats.replacing import OutputFile, claim
from signscribe.formats.subtitles import as_srt, as_vtt
from signscribe.formats.transcripts import WRITERS, ctm_lines, file_text
lazy from signscribe.delivery.captions import write_captioned
lazy from signscribe.formats.elan.writing import as_eaf

DOCUMENTS = ("eaf", "srt", "vtt", "mp4")
"""Formats in which a file is about one recording. A file in the others can hold many."""
_SUFFIXES = {"txt": "text", "jsonl": "json"}


@dataclass(frozen=True)
class Format:
    name: str
    add_to: Path | None = None
    skeleton: bool = False
    by_id: bool = False
    """Whether a source is a row's id, which a CTM keeps whole, and not a path."""

    def __post_init__(self) -> None:
        if self.name not in (names := (*WRITERS, *DOCUMENTS)):
            raise SignscribeError(f"The format must be one of {', '.join(names)}, not {self.name!r}")
        if self.add_to and self.name != "eaf":
            raise SignscribeError("--add-to is only for the format eaf")
        if self.skeleton and self.name != "mp4":
            raise SignscribeError("--skeleton is only for the format mp4")

    @classmethod
    def chosen(cls, name: str | None, out: Path | None, add_to: Path | None, skeleton: bool) -> Format:
        """With no name, the one that the other choices point to."""
        suffix = out.suffix[1:].lower() if out else ""
        implied = _SUFFIXES.get(suffix, suffix if suffix in (*WRITERS, *DOCUMENTS) else None)
        if not (name or implied) and f".{suffix}" in {*VIDEOS, ".stm", ".xlsx"}:
            raise SignscribeError(
                f"{out}: there is no such format. They are {', '.join((*WRITERS, *DOCUMENTS))}."
            )
        if name and implied in DOCUMENTS and name != implied:
            raise SignscribeError(f"{out}: the format {name} does not go in a .{suffix} file")
        return cls(name or implied or ("eaf" if add_to else "mp4" if skeleton else "text"), add_to, skeleton)

    def text(self, source: str, transcript: Transcript, folder: Path) -> str:
        """The content of a file in `folder`, or one input's part of it. `source` is as the user named it."""
        if self.name == "ctm" and self.by_id:
            return ctm_lines(source, transcript)
        if self.name in WRITERS:
            return WRITERS[self.name](source, transcript)
        if self.name != "eaf":
            return as_srt(transcript) if self.name == "srt" else as_vtt(transcript)
        original = self.add_to or (Path(source) if source.lower().endswith(".eaf") else None)
        return as_eaf(
            [(transcript, transcript.clip.path if transcript.clip else Path(source), "")], folder, original
        )

    def format_file(self, source: str, transcript: Transcript, directory: Path) -> str:
        """Return the whole text of a file in `directory` that has only this transcript."""
        return file_text(self.name, [self.text(source, transcript, directory)])

    def write(self, source: str, transcript: Transcript, output: OutputFile) -> None:
        if self.name == "mp4":
            assert transcript.clip
            with output.stage() as scratch:
                write_captioned(scratch, transcript, transcript.clip, self.skeleton)
        else:
            output.write_text(self.format_file(source, transcript, output.path.parent))


def save(
    transcript: Transcript,
    out: str | PathLike[str],
    format: str | None = None,
    *,
    add_to: str | PathLike[str] | None = None,
    skeleton: bool = False,
    overwrite: bool = False,
) -> Path:
    """Write a transcript in a format of the `transcribe` command: by default, the one of `out`'s suffix.

    `add_to` is an ELAN file, of which `out` becomes a copy with two more tiers. `skeleton` draws the
    landmarks on a captioned video.
    """
    path = Path(out)
    chosen = Format.chosen(format, path, Path(add_to) if add_to else None, skeleton)
    if not (clip := transcript.clip) and chosen.name not in ("srt", "vtt"):
        raise SignscribeError("This transcript does not say what it is of. Make it with `transcribe`.")
    source = transcript.source or (clip.path if clip else Path())
    chosen.write(str(source), transcript, claim(path, overwrite, [source, clip.path] if clip else []))
    return path
