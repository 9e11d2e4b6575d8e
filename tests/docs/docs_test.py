"""Runs the commands and snippets of the manual, and follows its links."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from snippets import ROOT, is_excerpt, pages, prose_of, snippets_of

SNIPPETS = [snippet for page in pages() for snippet in snippets_of(page)]


def each(keep):
    return pytest.mark.parametrize("snippet", list(filter(keep, SNIPPETS)), ids=str)


def is_plain(snippet, *languages):
    return snippet.language in languages and not snippet.how


@pytest.fixture(scope="session")
def environment(tmp_path_factory):
    return os.environ | {
        "FERRITE_CACHE_DIR": str(tmp_path_factory.mktemp("cache")),
        # `pip install` is to change nothing, and fetch nothing.
        "PIP_TARGET": str(tmp_path_factory.mktemp("packages")),
        "PIP_NO_BUILD_ISOLATION": "0",  # which pip reads as "no isolation"
        "PIP_NO_DEPS": "1",
        "PIP_NO_INDEX": "1",
    }


@pytest.fixture
def shell(tmp_path, environment):
    """Runs commands among the files that the manual takes a reader to have."""
    shutil.copytree(Path(__file__).with_name("workspace"), tmp_path, dirs_exist_ok=True)
    (tmp_path / "testdata").symlink_to(ROOT / "testdata")
    shutil.copy(ROOT / "examples/downstream/rms_norm.fir", tmp_path)
    shutil.copy(ROOT / "examples/downstream/rms_norm.fir", tmp_path / "model.fir")
    np.save(tmp_path / "image.npy", np.ones((1, 3, 8, 8), np.float32))

    def run(commands, cwd=tmp_path, statuses=(0,), env=environment):
        for tool in {"make", "cmake", "c++"}.intersection(commands.split()):
            if shutil.which(tool) is None:
                pytest.skip(f"needs {tool}")
        done = subprocess.run(
            ["bash", "-ec", commands],
            cwd=cwd,
            env=env,
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        assert done.returncode in statuses, done.stdout
        return done.stdout

    return run


def test_every_block_is_tested():
    def is_tested(snippet):
        return is_plain(snippet, "sh", "console", "fir", "python", "text") or re.match(
            r"(root|slow)$|(in|printed by|as|never, as) ", snippet.how
        )

    assert len(SNIPPETS) > 50
    assert [str(snippet) for snippet in SNIPPETS if not is_tested(snippet)] == []


def test_excerpts_are_told_from_other_text():
    assert is_excerpt("a = 1\n...\nc", "a=1\nb\nc")
    assert not is_excerpt("a = 2", "a = 1")
    assert is_excerpt("took 2.5 us", "it took 31 ms", mask_numbers=True)
    assert not is_excerpt("took 2 turns", "it took 31 ms", mask_numbers=True)


@each(lambda s: is_plain(s, "sh"))
def test_commands(snippet, shell):
    shell(snippet.text)


@each(lambda s: s.how == "root")
def test_commands_at_the_root(snippet, shell):
    shell(snippet.text, cwd=ROOT)


@each(lambda s: s.how == "slow")
def test_slow_commands(snippet, shell):
    """Unless they are asked for, checks only that what they name exists."""
    if os.environ.get("FERRITE_TEST_SLOW"):
        shell(snippet.text, cwd=ROOT, env=os.environ)
        return
    tracked = shell("git ls-files", cwd=ROOT).splitlines()
    folders = {name.split("/")[0] for name in tracked if "/" in name}
    checked = 0
    for line in snippet.text.splitlines():
        words = shlex.split(line, comments=True)
        paths = [ROOT / w for w in words if "/" in w and w.split("/")[0] in folders]
        labels = [word for word in words if word.startswith("//")]
        assert all(path.exists() for path in paths[:1]), line
        if labels:
            shell(f"./bazelw query 'set({' '.join(labels)})'", cwd=ROOT)
        elif paths and paths[0].suffix == ".py":
            source = paths[0].read_text(encoding="utf-8")
            assert all(f'"{w}"' in source for w in words if w.startswith("--")), line
        checked += len(paths) + len(labels)
    assert checked > 0


@each(lambda s: is_plain(s, "console"))
def test_sessions(snippet, shell):
    for step in re.split(r"^\$ ", snippet.text, flags=re.MULTILINE)[1:]:
        command, _, shown = step.partition("\n")
        printed = shell(command, statuses=(0, 1, 2) if shown else (0,))
        assert is_excerpt(shown, printed, mask_numbers=True), printed


@each(lambda s: s.how.startswith("printed by "))
def test_output(snippet, shell):
    printed = shell(snippet.how.removeprefix("printed by "), statuses=(0, 1, 2))
    assert is_excerpt(snippet.text, printed, mask_numbers=True), printed


@each(lambda s: is_plain(s, "fir"))
def test_graphs(snippet, shell, tmp_path):
    (tmp_path / "snippet.fir").write_text(snippet.text, encoding="utf-8")
    shell("ferrite run snippet.fir --check")


@each(lambda s: s.how.startswith("as "))
def test_files(snippet, shell, tmp_path):
    name, command = snippet.how.removeprefix("as ").split(", with ")
    (tmp_path / name).write_text(snippet.text, encoding="utf-8")
    shell(command)


@each(lambda s: s.how.startswith("in "))
def test_excerpts_of_tested_files(snippet):
    source = ROOT / snippet.how.removeprefix("in ")
    assert is_excerpt(snippet.text, source.read_text(encoding="utf-8"))


@pytest.mark.parametrize(
    "page", sorted({s.page for s in SNIPPETS if is_plain(s, "python")}), ids=str
)
def test_python(page, shell, tmp_path):
    """A page's blocks are one program. Text that follows one is what it prints."""
    blocks = snippets_of(page)
    program = ["from model import model, x\nimport torch\n"]
    program += [block.text for block in blocks if is_plain(block, "python")]
    (tmp_path / "page.py").write_text("".join(program), encoding="utf-8")
    printed = shell(f"{shlex.quote(sys.executable)} page.py")
    for block, after in pairwise(blocks):
        if is_plain(block, "python") and "print(" in block.text:
            assert is_excerpt(after.text, printed), printed


def _anchors(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings}


@pytest.mark.parametrize("page", pages(), ids=lambda page: str(page.relative_to(ROOT)))
def test_links(page):
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose_of(page)):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        assert not anchor or anchor in _anchors(target), link
