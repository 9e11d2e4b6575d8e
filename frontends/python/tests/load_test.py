"""ferrite.load."""

import math
import pickle
import subprocess
import sys
import threading

import ferrite
import numpy as np
import pytest
import torch
from torch.utils._pytree import tree_map

AFFINE = """
graph affine(x: f32[rows, 4], "the scale": f32[], extra: size) {
  y = x * "the scale"
  return y order [1, 0], ramp: iota(shape=[rows + extra])
}
"""
X = np.arange(12, dtype=np.float32).reshape(3, 4)


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    def load_text(text, device="cpu"):
        path = tmp_path_factory.mktemp("a folder") / "graph.fir"
        path.write_text(text)
        return ferrite.load(path, device)

    return load_text


@pytest.fixture(scope="module")
def affine(load):
    return load(AFFINE)


class Foreign:
    """An array that offers DLPack and nothing else."""

    def __init__(self, array):
        self.__dlpack__ = array.__dlpack__
        self.__dlpack_device__ = array.__dlpack_device__


def test_by_position_and_by_name(affine):
    y, ramp = affine(X, np.float32(2), extra=1)
    assert (y.dtype, y.strides, ramp.tolist()) == (np.float32, (4, 12), [0, 1, 2, 3])
    np.testing.assert_array_equal(y, 2 * X)
    y, ramp = affine(**{"the scale": 3, "x": X[:0], "extra": 0})
    assert (y.shape, ramp.shape) == ((0, 4), (0,))


@pytest.mark.parametrize(
    "x",
    [
        np.asfortranarray(X),
        X[::-1].copy()[::-1],
        X.astype(">f4"),
        np.frombuffer(b"\0" + X.tobytes(), np.float32, offset=1).reshape(3, 4),
        np.frombuffer(X.tobytes(), np.float32).reshape(3, 4),
        X.tolist(),
        Foreign(X),
    ],
    ids=[
        "columns",
        "reversed",
        "big-endian",
        "unaligned",
        "read-only",
        "list",
        "dlpack",
    ],
)
@pytest.mark.parametrize(
    "scale", [2, torch.tensor(2.0)], ids=["alone", "with a tensor"]
)
def test_any_form_of_array(affine, x, scale):
    np.testing.assert_array_equal(affine(x, scale, extra=0)[0], 2 * X)


def test_results_by_name(load):
    program = load('graph f(x: i32[2]) { return less: x - 1, "/a:0": -x }')
    results = program([1, 2])
    assert results.less is results["less"] is results[0]
    assert pickle.loads(pickle.dumps(results))["/a:0"].tolist() == [-1, -2]
    assert tree_map(sum, results)["/a:0"] == -3
    with pytest.raises(KeyError, match="not one of the outputs"):
        results["more"]


def test_hints(tmp_path):
    path = tmp_path / "f.fir"
    path.write_text("graph f(x: f32[n, m]) { return sum(x, axis=1) }")
    program = ferrite.load(path, hints={"n": 2, "m": 1_000_003})
    assert program.explain() != ferrite.load(path).explain()
    assert program(X)[0].tolist() == [6, 22, 38]
    with pytest.raises(ValueError, match="'k', which is no size"):
        ferrite.load(path, hints={"k": 2})
    with pytest.raises(ValueError, match="the hint for 'n' is 1 or more"):
        ferrite.load(path, hints={"n": -2})


def test_programs_share_their_threads(tmp_path):
    path = tmp_path / "f.fir"
    path.write_text("graph f(x: f32[n]) { return exp(x) }")
    code = """if True:
        import ferrite, numpy, os, sys
        before, programs = len(os.listdir("/proc/self/task")), []
        for threads in 1, 3, 3, 2:
            programs.append(ferrite.load(sys.argv[1], threads=threads))
            programs[-1](numpy.ones(1 << 20, "f"))
            print(len(os.listdir("/proc/self/task")) - before)
    """
    shown = subprocess.check_output([sys.executable, "-c", code, path], text=True)
    assert shown.split() == ["0", "2", "2", "2"]


def test_another_thread_count_compiles_nothing(tmp_path, monkeypatch):
    path = tmp_path / "f.fir"
    path.write_text("""graph f(x: f32[9, 8], y: f32[8, 7], z: f32[7, 6], w: f32[6, 5]) {
        return matmul(matmul(matmul(x, y), z), w) }""")
    monkeypatch.setenv("FERRITE_CACHE_DIR", str(tmp_path))
    for threads in "21":
        monkeypatch.setenv("FERRITE_NUM_THREADS", threads)
        ferrite.load(path, tier="compiled")
        assert len(list(tmp_path.rglob("*.so"))) == 2


def test_only_the_compiled_tier_needs_a_compiler(tmp_path, monkeypatch):
    path = tmp_path / "f.fir"
    path.write_text("graph f(x: i32[n]) { return x * x }")
    monkeypatch.setenv("FERRITE_CXX", str(tmp_path / "no-such-compiler"))
    for tier in ("auto", "prebuilt"):
        assert ferrite.load(path, tier=tier)(np.int32([3, 4]))[0].tolist() == [9, 16]
    with pytest.raises(ferrite.Error, match="no-such-compiler"):
        ferrite.load(path, tier="compiled")
    with pytest.raises(ValueError, match="'prebuilt' or 'compiled', not 'fast'"):
        ferrite.load(path, tier="fast")


def test_a_pickle_loads_the_same_file_again(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path, k = tmp_path / "f.fir", np.array(2, np.int32)
    path.write_text("graph f(x: i32[n], k: i32[]) { return x * k }")
    program = ferrite.load("f.fir", fixed={"k": k})
    k += 1
    monkeypatch.chdir("/")
    saved = pickle.dumps(program)
    assert pickle.loads(saved)([1, 2])[0].tolist() == [2, 4]
    path.write_text("graph f(x: i32[n], k: i32[]) { return x // k }")
    with pytest.raises(ferrite.Error, match="has changed"):
        pickle.loads(saved)


def test_tensors_give_tensors(load, device):
    program = load("graph f(x: bf16[n], y: f32[n]) { return x + x, y * 2 }", device)
    x = torch.randn(12, dtype=torch.bfloat16, device=device)
    got = program(x, X.ravel())
    torch.testing.assert_close(got, (x + x, torch.arange(12.0, device=device) * 2))


@pytest.mark.parametrize(
    ("args", "kwargs", "error", "message"),
    [
        ((X,), {"extra": 0}, TypeError, "'the scale' .* is missing"),
        ((X, 1, 2), {}, TypeError, "too many"),
        ((X, 1), {"x": X}, TypeError, "'x' is given twice"),
        ((X, 1), {"z": X}, TypeError, "'z' is no input"),
        ((X, 1), {"extra": -1}, ValueError, "'extra' is negative"),
        ((X, 1), {}, ValueError, "extra"),
        ((X.astype(np.float64), 1), {"extra": 0}, ValueError, "f64"),
        ((X.T, 1), {"extra": 0}, ValueError, r"\[4, 3\]"),
    ],
)
def test_bad_calls_are_named(affine, args, kwargs, error, message):
    with pytest.raises(error, match=message):
        affine(*args, **kwargs)


@pytest.fixture(scope="module", params=[np.zeros, torch.zeros])
def convert(load, request):
    """Passes numbers for one input, beside an array that picks the library."""
    types = {"i": "i8", "u": "u64", "flag": "bool", "x": "f32"}
    inputs = ", ".join(f"{name}: {kind}[1]" for name, kind in types.items())
    program = load(f"graph f({inputs}, y: f64[1]) {{ return i, u, flag, x }}")
    y = request.param(1, dtype=float)

    def call(name, number):
        results = program(**dict.fromkeys(types, (0,)) | {name: [number]}, y=y)
        return results[list(types).index(name)].item()

    return call


@pytest.mark.parametrize(
    ("name", "number"),
    [("i", -128), ("i", 2.0), ("u", 2**64 - 1), ("flag", 1), ("x", -math.inf)],
)
def test_numbers_that_fit_are_converted(convert, name, number):
    assert convert(name, number) == number


@pytest.mark.parametrize(
    ("name", "number"),
    [
        *(("i", number) for number in (2.9, 128, math.nan, math.inf, "3")),
        *(("u", -1), ("u", 2**64), ("flag", 2), ("x", 1e39), ("x", None)),
    ],
)
def test_numbers_that_do_not_fit_are_refused(convert, name, number):
    with pytest.raises(ValueError, match=f"input '{name}'"):
        convert(name, number)


def test_cuda_means_the_current_device(load, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_initialized", lambda: True)
    monkeypatch.setattr(torch.cuda, "current_device", lambda: 3)
    asked, compile_for = [], ferrite._native.compile

    def compile_for_the_cpu(source, is_path, gpu, *others):
        asked.append(gpu)
        return compile_for(source, is_path, -1, *others)

    monkeypatch.setattr(ferrite._native, "compile", compile_for_the_cpu)
    load(AFFINE, "cuda")
    load(AFFINE, "cuda:0")
    assert asked == [3, 0]


def test_bad_files_and_devices_are_named(load, tmp_path):
    with pytest.raises(FileNotFoundError, match=r"absent\.fir"):
        ferrite.load(tmp_path / "absent.fir")
    with pytest.raises(ValueError, match=r"2:\d+.*sine"):
        load("graph f(x: f32[2]) {\n  return sine(x)\n}")
    with pytest.raises(ValueError, match="'tpu'"):
        load(AFFINE, "tpu")
    with pytest.raises((ferrite.Error, ValueError), match=r"CUDA|GPU"):
        load(AFFINE, "cuda:99")


def test_a_program_describes_itself(affine):
    assert affine.inputs == [("x", "f32[rows, 4]"), ("the scale", "f32[]")]
    assert [name for name, _ in affine.outputs] == ["y", "ramp"]
    assert "kernel" in affine.explain()


def test_a_call_keeps_no_reference(affine):
    x = X.copy()
    before = sys.getrefcount(x)
    affine(x, 1, extra=0)
    assert sys.getrefcount(x) == before


def test_other_threads_run_during_a_call(load):
    text = "graph f(n: size) { return sum(sin(cast(iota(shape=[n]), f32))) }"
    _, run = ferrite._native.bind(load(text)._program)
    total, calling, seen = np.empty((), np.float32), False, []
    run(1, total)
    go = threading.Event()
    watcher = threading.Thread(target=lambda: go.wait() and seen.append(calling))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # Python no longer takes the GIL from a thread.
    try:
        watcher.start()
        go.set()
        calling = True
        for _ in range(1000):
            if not seen:
                run(10**6, total)
        calling = False
    finally:
        sys.setswitchinterval(interval)
    watcher.join()
    assert seen == [True]


def message(*fields):
    """A short protobuf message, from numbered integers and byte strings."""
    return b"".join(
        bytes([number << 3, value])
        if isinstance(value, int)
        else bytes([number << 3 | 2, len(value)]) + value
        for number, value in fields
    )


def onnx_model(operator, **sizes):
    """y = operator(x: f32[n]), or of inputs with these sizes, in opset 17."""
    sizes = {k.encode(): n for k, n in (sizes or {"x": b"n"}).items()}
    inputs = []
    for name, size in sizes.items():
        tensor = message((1, 1), (2, message((1, message((2, size))))))
        inputs.append((11, message((1, name), (2, message((1, tensor))))))
    node = message(*((1, name) for name in sizes), (2, b"y"), (4, operator))
    graph = message((1, node), *inputs, (12, message((1, b"y"))))
    return message((7, graph), (8, message((2, 17))))


def test_onnx_is_imported_again_for_an_extent_that_broadcasts(tmp_path):
    path = tmp_path / "model.onnx"
    path.write_bytes(onnx_model(b"Sub", a=b"m", b=b"n"))
    program, row = ferrite.load(path), X[1]
    for a, b in (row, X[2]), (row[:1], row), (row, row[:1]), (X[0], row):
        np.testing.assert_array_equal(program(a, b)[0], a - b)


def test_onnx(tmp_path):
    path = tmp_path / "model.onnx"
    path.write_bytes(onnx_model(b"Neg"))
    np.testing.assert_array_equal(ferrite.load(path)(x=X[1])[0], -X[1])
    path.write_bytes(onnx_model(b"Det"))
    with pytest.raises(ferrite.Unsupported, match="unsupported operators: Det"):
        ferrite.load(path)


def test_sizes_and_inputs_can_be_fixed(tmp_path):
    path = tmp_path / "f.fir"
    path.write_text("graph f(x: f32[n], k: f32[]) { return masked_select(x, x > k) }")
    program = ferrite.load(path, fixed={"n": 3, "k": np.array(2, np.float32)})
    assert program.inputs == [("x", "f32[3]")]
    np.testing.assert_array_equal(program([3, 1, 5])[0], [3, 5])
    with pytest.raises(ValueError, match="'m'"):
        ferrite.load(path, fixed={"m": 3})
