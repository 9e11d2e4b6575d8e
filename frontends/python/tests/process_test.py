"""Ctrl-C and fork."""

import os
import signal
import subprocess
import sys

import pytest

# Without the behaviour under test, each of these would wait for hours.
PATIENCE = 300


def start(script, *arguments, **variables):
    command = [sys.executable, "-c", script, *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, env=os.environ | variables, text=True, **pipes)


def finish(process):
    try:
        return process.communicate(timeout=PATIENCE)
    finally:
        process.kill()


@pytest.fixture
def graph(tmp_path):
    path = tmp_path / "sines.fir"
    path.write_text(
        "graph f(x: f32[n]) {  return sum(sin(reshape(x, [n, 1]) * x), axis=1) }"
    )
    return path


COMPILATIONS = {
    "load": "import ferrite, sys; ferrite.load(sys.argv[1])",
    "torch.compile": "import ferrite, torch\n"
    "torch.compile(torch.sin, backend='ferrite')(torch.ones(3))",
    "background": "import ferrite, numpy as np, sys\n"
    "f = ferrite.load(sys.argv[1])\n"
    "while True: f(np.ones(1000, np.float32))",
}


@pytest.mark.parametrize("how", COMPILATIONS)
def test_ctrl_c_stops_a_compilation_and_its_compiler(tmp_path, graph, how):
    tier = "auto" if how == "background" else "compiled"
    compiler, fifo = tmp_path / "slow", tmp_path / "slow.fifo"
    compiler.write_text('#!/bin/sh\n(echo; sleep 9999) >"$0.fifo"\n')
    compiler.chmod(0o700)
    os.mkfifo(fifo)
    # A test that runs as a background job inherits an ignored SIGINT.
    script = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
    process = start(
        script + COMPILATIONS[how], graph, FERRITE_CXX=str(compiler), FERRITE_TIER=tier
    )
    with fifo.open() as compiler_output:
        assert compiler_output.readline() == "\n"
        process.send_signal(signal.SIGINT)
        assert "KeyboardInterrupt" in finish(process)[1]
        assert compiler_output.read() == ""


def test_a_signal_stops_a_long_call(graph):
    script = """
import ferrite, numpy as np, signal, sys
f = ferrite.load(sys.argv[1])
x = np.ones(1 << 22, np.float32)
signal.signal(signal.SIGALRM, signal.default_int_handler)
try:
    signal.alarm(1)
    f(x)
except KeyboardInterrupt:
    print(f(np.zeros(2, np.float32))[0].tolist())
"""
    assert finish(start(script, graph)) == ("[0.0, 0.0]\n", "")


@pytest.mark.parametrize("early", ["import ferrite; call()", ""])
def test_a_forked_child_runs_on_tensors(graph, early):
    script = f"""
import os, sys, torch
x = torch.zeros(3000)
def call():
    import ferrite
    return ferrite.load(sys.argv[1])(x)[0].tolist()
torch.set_num_threads(2)
torch.ones(1 << 20).sum()  # This starts OpenMP's threads.
{early}
if os.fork() == 0:
    print(call() == [0] * 3000, flush=True)
    os._exit(0)
os.wait()
"""
    assert finish(start(script, graph))[0] == "True\n"
