"""The installed package, from new processes."""

import importlib.metadata
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import ferrite
import pytest
import torch

ROOT = Path(__file__).parents[3]
PACKAGE = Path(ferrite.__file__).parent


def output(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_backend_needs_no_import():
    code = (
        "import torch\n"
        "print(torch.compile(lambda x: x * 2 + 1, backend='ferrite')(torch.ones(7))[0])"
    )
    assert output(sys.executable, "-c", code) == "tensor(3.)\n"


def test_load_needs_no_pytorch(tmp_path):
    graph = tmp_path / "double.fir"
    graph.write_text("graph double(x: i32[n]) { return x * 2 }")
    code = (
        "import sys; sys.modules['torch'] = None; import ferrite\n"
        "print(*ferrite.load(sys.argv[1])([1, 2]))"
    )
    assert output(sys.executable, "-c", code, graph) == "[2 4]\n"


def test_the_command_takes_a_region(compiled, tmp_path):
    subject = compiled(lambda x: x.softmax(0))
    subject.check(torch.randn(9))
    graph = tmp_path / "region.fir"
    graph.write_text(subject.regions[0].text)
    script = shutil.which("ferrite")
    command = [script] if script else [sys.executable, "-m", "ferrite"]
    assert "softmax" in output(*command, "explain", graph)


def test_every_part_has_one_version():
    version = importlib.metadata.version("ferrite-compiler")
    assert (
        output(sys.executable, "-m", "ferrite", "--version") == f"ferrite {version}\n"
    )
    assert f'version = "{version}"' in (ROOT / "MODULE.bazel").read_text()


@pytest.mark.parametrize(
    "binary", ["_native.abi3.so", "bin/ferrite", "lib/libferrite.so"]
)
def test_binaries_need_only_the_package_and_the_system(binary):
    system = re.compile(r"lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+)\.so")
    found = re.findall(r"(lib\S+) => (.*)", output("ldd", PACKAGE / binary))
    assert any(name.startswith("libabsl") for name, _ in found)
    for name, place in found:
        assert system.match(name) or place.startswith(str(PACKAGE)), (name, place)


def test_the_wheel_has_the_tag_that_auditwheel_finds():
    wheel = os.environ.get("FERRITE_TEST_WHEEL") or pytest.skip("needs test.sh's wheel")
    shown = output(sys.executable, "-m", "auditwheel", "show", wheel)
    found = re.search(
        r'consistent with the following platform tag: "(\w+)"', " ".join(shown.split())
    )
    assert wheel.endswith(f"-{found[1]}.whl")


def test_a_c_program_finds_the_library_with_cmake(tmp_path, monkeypatch):
    monkeypatch.setenv("TEST_TMPDIR", str(tmp_path))
    cmake = shutil.which("cmake") or pytest.skip("needs cmake")
    shutil.copy(ROOT / "runtime/c_api_test.c", tmp_path)
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.16)\nproject(user C)\n"
        "find_package(ferrite REQUIRED)\nadd_executable(user c_api_test.c)\n"
        "target_link_libraries(user ferrite::ferrite)\n"
    )
    prefix = f"-DCMAKE_PREFIX_PATH={ferrite.cmake_prefix_path}"
    output(cmake, "-S", tmp_path, "-B", tmp_path / "build", prefix)
    output(cmake, "--build", tmp_path / "build")
    assert output(tmp_path / "build/user") == ""  # It exits with 1 at a failed check.


def test_distilgpt2(device):
    pytest.importorskip("transformers")
    shown = output(sys.executable, ROOT / "examples/distilgpt2.py", "--device", device)
    assert "The logits match eager's" in shown
    assert re.search(r"fused .*aten\.native_layer_norm", shown)
    assert re.search(r"fused .*aten\.tanh", shown)
    assert "left to PyTorch" not in shown
    assert "generate() gives eager's tokens" in shown
