"""Calls recorded from Python, and replayed by the command."""

import json
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import ferrite
import numpy as np
import pytest
import torch

COMMAND = Path(ferrite.__file__).parent / "bin" / "ferrite"


def command(*words, status=0):
    done = subprocess.run([COMMAND, *words], capture_output=True)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def graph(tmp_path):
    path = tmp_path / "double.fir"
    path.write_text('graph "<&>"("\\"x\\"": i32[n]) { return "]]>": "\\"x\\"" * 2 }')
    return path


def test_load_records_each_set_of_sizes(graph, tmp_path):
    double = ferrite.load(graph, dump_dir=tmp_path / "d")
    for x in ([1, 2], [3, 4], [5, 6, 7]):
        np.testing.assert_array_equal(double(x)[0], np.multiply(x, 2))
    dumps = list(tmp_path.glob("d/*.fird"))
    assert sorted(command("run", dump) for dump in dumps) == [
        b"]]> = i32[2] {2, 4}\n",
        b"]]> = i32[3] {10, 12, 14}\n",
    ]
    assert command("replay", *dumps).count(b"agrees with the recorded call") == 2


@pytest.mark.parametrize(
    ("dump_dir", "folders"), [(None, ["environment"]), ("given", ["given"]), ("", [])]
)
def test_the_option_overrides_the_environment(
    graph, tmp_path, monkeypatch, dump_dir, folders
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FERRITE_DUMP_DIR", "environment")
    ferrite.load(graph, dump_dir=dump_dir)([1])
    options = {"dump_dir": dump_dir}
    torch.compile(lambda x: x * 2, backend="ferrite", options=options)(torch.ones(3))
    assert [dump.parent.name for dump in tmp_path.glob("*/*.fird")] == 2 * folders


def test_a_bad_folder_is_named(graph):
    with pytest.raises(TypeError, match="'dump_dir' is a path or None, not True"):
        ferrite.load(graph, dump_dir=True)
    with pytest.raises(ValueError, match="null character"):
        ferrite.load(graph, dump_dir="a\0b")
    with pytest.raises(ValueError, match="cannot make the directory for dumps"):
        ferrite.load(graph, dump_dir=graph)


def test_a_training_step_replays_without_pytorch(device, tmp_path):
    def loss(x, w):
        return torch.tanh(x.t() * w).square().sum()

    fast = torch.compile(loss, backend="ferrite", options={"dump_dir": tmp_path})
    x = torch.randn(16, 8, device=device)
    w = torch.randn(16, device=device, requires_grad=True)
    fast(x, w).backward()
    torch.testing.assert_close(w.grad, torch.autograd.grad(loss(x, w), w)[0])

    dumps = list(tmp_path.glob("*.fird"))
    assert len(dumps) == 2  # forward and backward
    assert command("replay", *dumps).count(b"agrees with the recorded call") == 2
    command("replay", *dumps, "--device", "cpu")
    command("replay", *dumps, "--check", "--check-finite")


def test_a_nan_is_traced_to_its_kernel(tmp_path):
    options = {"dump_dir": tmp_path}
    torch.compile(torch.log, backend="ferrite", options=options)(
        torch.tensor([1, -1.0])
    )
    report = command("replay", *tmp_path.glob("*.fird"), "--check-nan", status=1)
    assert b"kernel 0 (log) stores" in report


def test_other_programs_can_read_the_reports(graph, tmp_path):
    junit, trace = tmp_path / "junit.xml", tmp_path / "trace.json"
    command("replay", graph, b"<\xff\x1b\n'.fird", "--junit", junit, status=2)
    names = [case.get("name") for case in ElementTree.parse(junit).iter("testcase")]
    assert names == [str(graph), "<\ufffd\ufffd\n'.fird"]

    report = json.loads(command("bench", graph, "--json", "--trace", trace))
    events = json.loads(trace.read_text())["traceEvents"]
    kernels = [event for event in events if event.get("cat") == "kernel"]
    assert {event["name"] for event in kernels} == {"0: mul"}
    assert kernels[0]["args"]["bytes"] == report["total"]["bytes"] == 8 * 1024

    picture = ElementTree.fromstring(command("explain", graph, "--emit", "svg"))
    assert {"<&>", "]]>"} <= set(picture.itertext())
