"""The native extension: a thin layer over Ferrite's C API."""

from collections.abc import Callable
from typing import Any, NewType, TypeAlias, TypedDict

from ferrite._options import NativeOptions

_Program = NewType("_Program", object)

class _Description(TypedDict):
    name: str
    sizes: list[str]
    inputs: list[tuple[str, str]]  # a name and a type, such as "f32[rows, 8]"
    outputs: list[tuple[str, str]]
    overwrites: list[int]  # for each output, the position of an input, or -1
    depends_on_data: list[bool]  # for each output, whether its shape does
    kernels: int
    summary: str

# A tensor type that has DLPack's exchange API, a function that allocates bytes
# on the program's device, one that gives the number of CPU threads, and the path
# of a loaded library whose OpenMP threads are to be shared.
_Framework: TypeAlias = tuple[type, Callable[[int], object], Callable[[], int], bytes]

_Layout: TypeAlias = tuple[tuple[int, ...], tuple[int, ...]]  # shape and strides

def compile(
    source: bytes | _Program,
    is_path: bool,
    gpu: int,
    hints: tuple[tuple[str, int], ...],
    options: NativeOptions,
    poll: Callable[[], object] = ...,
    /,
) -> _Program:
    """Compiles .fir text or a file, without the GIL. `gpu` is -1 for the CPU.

    A program stands for the ONNX model that it came from.
    It stops with any exception from a signal's handler, or from `poll`.
    """

def save(
    text: bytes, constants: tuple[tuple[str, int, int], ...], path: bytes, /
) -> None:
    """Writes .fir text to a file, with inputs bound by name, address and bytes."""

def initial_value(program: _Program, position: int, size: int, /) -> bytearray | None:
    """The `size` bytes that an input which is state starts with; None for zeros."""

def default_threads() -> int:
    """FERRITE_NUM_THREADS, or else as many CPUs as the process may use."""

def describe(program: _Program, /) -> _Description: ...
def bind(
    program: _Program, threads: int = 0, framework: _Framework = ..., /
) -> tuple[Callable[..., list[_Layout]], Callable[..., list[Any] | None]]:
    """Returns `resolve(*sizes, *inputs)` and `run(*sizes, *inputs, *outputs)`.

    A size of -1 is worked out from the inputs; with none such, `resolve` needs no
    inputs. Without a framework, arrays are read through `__dlpack__`. With 0
    threads, a call uses as many as the framework or `default_threads` says.
    `run` releases the GIL. For an output whose shape depends on data it takes a
    function `allocate(shape, strides)`, and then it returns all the outputs.
    """
