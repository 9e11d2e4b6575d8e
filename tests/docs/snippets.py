"""Finds the fenced blocks of the repository's Markdown pages."""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

_BLOCK = re.compile(
    r"^(?:<!-- test: (?P<how>.*) -->\n)?```(?P<language>.*)\n(?P<text>(?:.*\n)*?)```$",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Snippet:
    page: Path
    line: int
    language: str
    how: str  # from a comment just above the block; see docs/contributing.md
    text: str

    def __str__(self):
        return f"{self.page.relative_to(ROOT)}:{self.line}"


def pages():
    listing = subprocess.check_output(["git", "ls-files", "*.md"], cwd=ROOT, text=True)
    return [ROOT / name for name in listing.splitlines()]


def snippets_of(page):
    text = page.read_text(encoding="utf-8")
    return [
        Snippet(
            page,
            text.count("\n", 0, block.start("language")) + 1,
            block["language"],
            block["how"] or "",
            block["text"],
        )
        for block in _BLOCK.finditer(text)
    ]


def prose_of(page):
    return _BLOCK.sub("", page.read_text(encoding="utf-8"))


def _words(text, mask_numbers):
    if mask_numbers:
        text = re.sub(r"\b[0-9a-f]{12,}\b|-?\b\d+(\.\d+)?(e[-+]?\d+)?\b", "0", text)
        text = re.sub(r"0 ([num]?s|[kMG]?B)\b", "0", text)
    return "".join(text.split())


def is_excerpt(excerpt, whole, mask_numbers=False):
    """Ignores white space. A line of three dots stands for any lines."""
    parts = re.split(r"^\s*\.\.\.$", excerpt, flags=re.MULTILINE)
    pattern = ".*".join(re.escape(_words(part, mask_numbers)) for part in parts)
    return re.search(pattern, _words(whole, mask_numbers)) is not None
