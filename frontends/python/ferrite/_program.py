"""Graphs from files, as Python functions."""

import copy
import operator
import re
import sys
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import compress
from typing import Any, TypeAlias

import numpy as np

from ferrite import _native
from ferrite._arrays import BEYOND_NUMPY, Arrays, NumPyArrays
from ferrite._dtypes import DTYPE_NAMES
from ferrite._numbers import check_numbers
from ferrite._options import Path, Tier, encode_path, native_options, positive
from ferrite._origin import Origin
from ferrite._results import Results, name_results
from ferrite._state import State

_INFER_SIZE = -1
_Call: TypeAlias = Callable[[], Results]


class Program:
    """A compiled graph; see `load`. Many threads may call one at once."""

    def __init__(
        self,
        path: Path,
        device: str = "cpu",
        *,
        dump_dir: Path | None = None,
        unfused: str | Iterable[str] = (),
        tuning: Path | None = None,
        fixed: Mapping[str, Any] | None = None,
        hints: Mapping[str, int] | None = None,
        threads: int | None = None,
        tier: Tier | None = None,
    ) -> None:
        self._gpu = _gpu_number(device)
        self._threads = 0 if threads is None else positive("'threads'", threads)
        self._hints = tuple(
            (name, positive(f"the hint for {name!r}", value))
            for name, value in (hints or {}).items()
        )
        self._options = native_options(dump_dir, unfused, tuning, 0, tier).fixing(
            fixed or {}
        )
        # The same ONNX model, imported for calls that this program refuses.
        self._others: list[Program] | None = (
            [] if encode_path(path).lower().endswith(b".onnx") else None
        )
        self._adopt(
            _native.compile(
                encode_path(path), True, self._gpu, self._hints, self._options
            )
        )
        for name in dict(self._hints).keys() - self._description["sizes"]:
            raise ValueError(
                f"there is a hint for {name!r}, which is no size of {self}"
            )
        self._origin = Origin(
            path=path,
            device="cpu" if self._gpu < 0 else f"cuda:{self._gpu}",
            dump_dir=dump_dir,
            unfused=self._options.unfused,
            tuning=tuning,
            fixed=dict(fixed or {}),
            hints=dict(self._hints),
            threads=threads,
            tier=tier,
        )
        for warning in re.findall("^warning: (.*)", self.explain(), re.MULTILINE):
            warnings.warn(warning, stacklevel=3)

    def _adopt(self, program: "_native._Program") -> None:
        self._program = program
        self._description = _native.describe(self._program)
        names = [name for name, _ in self.inputs]
        # For each output, the name of the input that it overwrites.
        self._overwrites = [
            None if position < 0 else names[position]
            for position in self._description["overwrites"]
        ]
        self._output_names = [name for name, _ in self.outputs]
        self._numpy = NumPyArrays(self._program, self._threads)
        self._torch: Arrays | None = None

    @property
    def inputs(self) -> list[tuple[str, str]]:
        """Each input's name and type, such as ("x", "f32[rows, 8]")."""
        return list(self._description["inputs"])

    @property
    def outputs(self) -> list[tuple[str, str]]:
        """Each output's name and type."""
        return list(self._description["outputs"])

    def explain(self) -> str:
        """Describes the kernels."""
        return self._description["summary"]

    def __call__(self, /, *args: Any, **kwargs: Any) -> Results:
        """Runs the graph. A size that no input reveals is given by name.

        The results are PyTorch tensors on a GPU, or if an input is one, and
        otherwise NumPy arrays. No argument changes, not even state; see `step`.
        """
        return self._run({}, args, kwargs)

    def new_state(self, **sizes: int) -> State:
        """Allocates the inputs that outputs overwrite, with their initial values.

        It takes the sizes that their shapes have. The arrays are NumPy's on a CPU, if
        NumPy has their types, and otherwise PyTorch's.
        """
        kinds = {n: kind for n, kind in self.inputs if n in self._overwrites}
        suits_numpy = not any(
            _dtype(k).startswith(BEYOND_NUMPY) for k in kinds.values()
        )
        arrays = self._numpy if self._gpu < 0 and suits_numpy else self._torch_arrays()
        for name in sizes.keys() - self._description["sizes"]:
            raise TypeError(f"{name!r} is no size of {self}")

        def layouts(**more: int) -> dict[str, Any]:
            values = (
                dict.fromkeys(self._description["sizes"], 1) | sizes | more
            ).values()
            every = zip(self._overwrites, arrays.resolve(*values), strict=True)
            return {name: layout for name, layout in every if name is not None}

        chosen = layouts()
        for name in self._description["sizes"]:
            if name not in sizes and layouts(**{name: 1 << 10}) != chosen:
                raise TypeError(f"the state needs a value for the size {name!r}")
        positions = {name: i for i, (name, _) in enumerate(self.inputs)}

        def initial(name: str, array: Any) -> Any:
            data = _native.initial_value(self._program, positions[name], array.nbytes)
            return arrays.like(array, data) if data else 0

        made = {n: arrays.empty(_dtype(kinds[n]), *x) for n, x in chosen.items()}
        return State(made, initial)

    def step(self, state: Mapping[str, Any], /, *args: Any, **kwargs: Any) -> Results:
        """Runs the graph, and updates the arrays of `state` in place.

        It takes the other inputs, and returns the other outputs.
        """
        for name in self._overwrites:
            if name is not None and name not in state:
                raise TypeError(f"the state has no array {name!r}")
        return self._run(
            {n: state[n] for n in self._overwrites if n is not None}, args, kwargs
        )

    def _run(
        self, state: Mapping[str, Any], args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> Results:
        try:
            call = self._prepare(state, args, kwargs)
        except (TypeError, ValueError):
            if (other := self._prepare_other(state, args, kwargs)) is None:
                raise
            call = other
        return call()

    def _prepare_other(
        self, state: Mapping[str, Any], args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> _Call | None:
        """Imports an ONNX model again, if only shapes or further inputs are amiss."""
        if self._others is None:
            return None
        for other in self._others:
            with suppress(TypeError, ValueError):
                return other._prepare(state, args, kwargs)
        kinds = dict(self.inputs)
        given = dict(
            zip([name for name in kinds if name not in state], args, strict=False)
        ) | {**state, **kwargs}
        has_types = all(
            str(getattr(given.get(name), "dtype", _dtype(kind))).removeprefix("torch.")
            == _dtype(kind)
            for name, kind in kinds.items()
        )
        if (
            not has_types
            or kinds.keys() - given.keys()
            or len(given) < len(state) + len(args) + len(kwargs)
        ):
            return None
        with suppress(TypeError, ValueError):
            examples = tuple(
                (name, np.broadcast_to(False, np.shape(x))) for name, x in given.items()
            )
            other = copy.copy(self)
            other._adopt(
                _native.compile(
                    self._program,
                    False,
                    self._gpu,
                    self._hints,
                    self._options._replace(examples=examples),
                )
            )
            call = other._prepare(state, args, kwargs)
            self._others.append(other)
            return call
        return None

    def _prepare(
        self, state: Mapping[str, Any], args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> _Call:
        """Checks the arguments, and allocates the outputs."""
        sizes, given = self._match(state, args, kwargs)
        arrays = self._arrays_for(given.values())
        inputs = {}
        for name, kind in self._description["inputs"]:
            value = given[name]
            if name in state:
                inputs[name] = arrays.share(name, value)
                continue
            if not isinstance(value, np.generic) and not hasattr(value, "__dlpack__"):
                check_numbers(name, value, _dtype(kind), arrays.finfo)
            inputs[name] = arrays.adopt(value, _dtype(kind))
        try:
            layouts = arrays.resolve(*sizes, *inputs.values())
        except ValueError:  # Unless strides were at fault, this fails again.
            inputs |= {
                n: arrays.contiguous(x) for n, x in inputs.items() if n not in state
            }
            layouts = arrays.resolve(*sizes, *inputs.values())
        outputs = []
        for old, layout, (_, kind), is_late in zip(
            self._overwrites,
            layouts,
            self.outputs,
            self._description["depends_on_data"],
            strict=True,
        ):
            allocate = partial(arrays.empty, _dtype(kind))
            if old is not None and old in state:
                outputs.append(inputs[old])
            else:
                outputs.append(allocate if is_late else allocate(*layout))

        def call() -> Results:
            results = arrays.run(*sizes, *inputs.values(), *outputs) or outputs
            kept = [old not in state for old in self._overwrites]
            names = tuple(compress(self._output_names, kept))
            return name_results(names, compress(results, kept))

        return call

    def __copy__(self) -> "Program":
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def __reduce__(self) -> tuple[Any, ...]:
        return _load_again, (self._origin,)

    def __repr__(self) -> str:
        inputs = ", ".join(f"{name}: {kind}" for name, kind in self.inputs)
        outputs = ", ".join(kind for _, kind in self.outputs)
        return f"<ferrite.Program {self._description['name']}({inputs}) -> {outputs}>"

    def _match(
        self, state: Mapping[str, Any], args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> tuple[list[int], dict[str, Any]]:
        """Returns the value of each size, and of each input by its name."""
        names = [name for name, _ in self.inputs if name not in state]
        if len(args) > len(names):
            raise TypeError(f"{len(args)} inputs are too many for {self}")
        given = dict(zip(names, args, strict=False), **state)
        sizes = dict.fromkeys(self._description["sizes"], _INFER_SIZE)
        for name, value in kwargs.items():
            if name in given:
                raise TypeError(f"input {name!r} is given twice")
            if name in names:
                given[name] = value
            elif name not in sizes:
                raise TypeError(f"{name!r} is no input or size of {self}")
            elif operator.index(value) < 0:
                raise ValueError(f"size {name!r} is negative")
            else:
                sizes[name] = value
        if missing := [name for name in names if name not in given]:
            raise TypeError(f"input {missing[0]!r} of {self} is missing")
        return list(sizes.values()), given

    def _arrays_for(self, values: Iterable[Any]) -> Arrays:
        tensor = getattr(sys.modules.get("torch"), "Tensor", ())
        if self._gpu < 0 and not any(isinstance(value, tensor) for value in values):
            return self._numpy
        return self._torch_arrays()

    def _torch_arrays(self) -> Arrays:
        if self._torch is None:
            from ferrite._torch.tensors import TorchArrays

            self._torch = TorchArrays(
                self._program, self._description["name"], self._gpu, self._threads
            )
        return self._torch


def load(
    path: Path,
    device: str = "cpu",
    *,
    dump_dir: Path | None = None,
    unfused: str | Iterable[str] = (),
    tuning: Path | None = None,
    fixed: Mapping[str, Any] | None = None,
    hints: Mapping[str, int] | None = None,
    threads: int | None = None,
    tier: Tier | None = None,
) -> Program:
    """Compiles a .fir, .firb or .onnx file for "cpu", "cuda" or "cuda:N".

    "cuda" is PyTorch's current device at this moment.

    The result takes NumPy or DLPack arrays, by position or by name, and returns
    `Results`. Calls are recorded in `dump_dir` for `ferrite replay`. It defaults to
    FERRITE_DUMP_DIR, and "" records nothing. The operators named in `unfused`,
    or "all", share a kernel with no other. `fixed` makes constants of sizes, for which
    it has integers, and of inputs, for which it has arrays. `hints` gives the usual
    values of sizes that vary. A call uses at most `threads` of the CPU. `tier`
    says whether to wait for a C++ compiler, and defaults to FERRITE_TIER.
    """
    return Program(
        path,
        device,
        dump_dir=dump_dir,
        unfused=unfused,
        tuning=tuning,
        fixed=fixed,
        hints=hints,
        threads=threads,
        tier=tier,
    )


def _load_again(origin: Origin) -> Program:
    return Program(**origin.arguments())


def _dtype(kind: str) -> str:
    return DTYPE_NAMES[kind.partition("[")[0]]


def _gpu_number(device: object) -> int:
    """Returns -1 for the CPU."""
    if str(device) == "cpu":
        return -1
    if match := re.fullmatch(r"cuda(?::([0-9]{1,4}))?", str(device)):
        return int(match[1] or _current_gpu())
    raise ValueError(f"the device is 'cpu', 'cuda' or 'cuda:N', not {device!r}")


def _current_gpu() -> int:
    """PyTorch's, which is the first until PyTorch has started CUDA."""
    torch = sys.modules.get("torch")
    return torch.cuda.current_device() if torch and torch.cuda.is_initialized() else 0
