"""Says each node of an ATen graph in Ferrite's terms, or why that cannot be done."""

import enum
import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor, fx
from torch._ops import OpOverload
from torch._subclasses.fake_tensor import FakeTensor, unset_fake_temporarily
from torch.fx.experimental.symbolic_shapes import (
    GuardOnDataDependentSymNode,
    statically_known_true,
)
from torch.utils._pytree import tree_leaves, tree_map_only

from ferrite._errors import Unsupported
from ferrite._report import Fallback
from ferrite._torch import control, flex, keys, terms
from ferrite._torch.addressing import depend_on_copied_storage
from ferrite._torch.combiners import translate_scan
from ferrite._torch.data_sizes import is_data_size, read_integer
from ferrite._torch.decompositions import Operation, expand, record
from ferrite._torch.floats import FLOAT_CONSUMERS, float_value
from ferrite._torch.forced import ForcedOperators
from ferrite._torch.library_kernels import suits_pytorch
from ferrite._torch.mutations import changes_input
from ferrite._torch.nested_regions import inline_regions
from ferrite._torch.nodes import fake, is_view, operator_name
from ferrite._torch.refusals import check_accepted
from ferrite._torch.rules import RULES, attention, complexes, randoms
from ferrite._torch.sizes import Sizes, is_strided
from ferrite._torch.terms import Constant, Term, Value

# The reasons for the fallbacks that are allowed even with fallback=False.
FORCED = "force_fallback asks for it"
COLLECTIVE = "it communicates between processes"

_MAX_RANK = 16
_OLDEST_GPU = (8, 0)
# Larger constants are passed as inputs, which keeps the text short.
_MAX_CONSTANT_ELEMENTS = 256
_COLLECTIVES = ("_c10d_functional.", "c10d_functional.", "c10d.")
_COPIES = ("aten.lift_fresh_copy", "aten._to_copy", "prims.convert_element_type")


class Role(enum.Enum):
    PYTORCH = enum.auto()  # stays where it is
    COMPUTED = enum.auto()  # belongs to one region
    RESULT = enum.auto()  # one result of a COMPUTED node that has several
    VIEW = enum.auto()  # repeated wherever it is used, by Ferrite or by PyTorch
    SIZE = enum.auto()  # an integer that is rebuilt wherever it is used


class PyTorch(enum.Enum):
    """What part PyTorch has in running a graph."""

    WELCOME = enum.auto()  # It also keeps what its kernels are made for.
    SHUNNED = enum.auto()  # It gets only what Ferrite cannot do.
    ABSENT = enum.auto()  # as in an exported model, or a loop's body


@dataclass(frozen=True)
class Translation:
    role: Role
    # The nodes that must have run first.
    needs: Sequence[fx.Node]
    # One for each result.
    terms: Sequence[Term] = ()
    # Made from nothing, so that any region on any device can make its own.
    is_literal: bool = False
    # Set if PyTorch has to compute something here.
    fallback: Fallback | None = None


def translate(
    module: fx.GraphModule,
    sizes: Sizes,
    forced: ForcedOperators,
    *,
    runs_here: bool,
    pytorch: PyTorch,
) -> dict[fx.Node, Translation]:
    """Returns the translation of every node, in the graph's order.

    `runs_here` says that the result will run on the devices of the graph's tensors.
    """
    translator = _Translator(module, sizes, forced, runs_here, pytorch)
    for node in module.graph.nodes:
        translator.add(node)
    return translator.translations


def _results(node: fx.Node) -> Any:
    """The part of `fake(node)` that a rule has to give."""
    is_attention = operator_name(node) in attention.CUDA_FORWARD
    if not is_attention and operator_name(node) not in control.RULES:
        return fake(node)
    used = {user.args[1] for user in node.users if user.users}
    if is_attention:
        used.add(0)
    return [x if index in used else None for index, x in enumerate(fake(node))]


class _Translator:
    def __init__(
        self,
        module: fx.GraphModule,
        sizes: Sizes,
        forced: ForcedOperators,
        runs_here: bool,
        pytorch: PyTorch,
    ) -> None:
        self.translations: dict[fx.Node, Translation] = {}
        self._module = module
        self._sizes = sizes
        self._forced = forced
        self._runs_here = runs_here
        self._pytorch = pytorch
        self._computed: list[fx.Node] = []  # since an input last changed
        self._need_storage = depend_on_copied_storage(module.graph)

    def add(self, node: fx.Node) -> None:
        try:
            translation = self._translate(node)
        except Unsupported as reason:
            translation = _left_to_pytorch(node, str(reason))
        except GuardOnDataDependentSymNode:
            translation = _left_to_pytorch(node, "it needs a size that depends on data")
        self.translations[node] = translation
        if translation.role is Role.COMPUTED:
            self._computed.append(node)

    def _translate(self, node: fx.Node) -> Translation:
        if node.op == "get_attr":
            data = operator.attrgetter(str(node.target))(self._module)
            return Translation(Role.PYTORCH, [], [_constant(data)], is_literal=True)
        if node.op != "call_function" or keys.DRAWS_KEYS in node.meta:
            return Translation(Role.PYTORCH, node.all_input_nodes)
        if changes_input(node):
            # Whatever was computed before may have read the old value.
            earlier, self._computed = self._computed, []
            return Translation(Role.PYTORCH, [*node.all_input_nodes, *earlier])
        if isinstance(fake(node), torch.SymInt) and _is_pure_integer(node):
            sources = self._sizes.sources(fake(node))
            if self._have_run([n for n in sources if n.graph is node.graph]):
                return Translation(Role.SIZE, sources)
        if node.target is operator.getitem:
            return self._translate_getitem(node)
        if _reads_integer(node) and self._pytorch is PyTorch.ABSENT:
            term = read_integer(node.all_input_nodes[0], fake(node))
            return self._place(node, [term])
        if node in self._need_storage:
            raise Unsupported("as_strided may read around its result")
        if operator_name(node).startswith(_COLLECTIVES):
            raise Unsupported(COLLECTIVE)
        higher = {"associative_scan": self._scan_terms, flex.NAME: self._flex_terms}
        higher |= dict.fromkeys(control.RULES, self._control_terms)
        to_terms = higher.get(operator_name(node), _terms)
        is_known = to_terms is not _terms or isinstance(node.target, OpOverload)
        if not is_known or not _tensors(fake(node)):
            raise Unsupported("no translation")
        if operator_name(node) in self._forced:
            raise Unsupported(FORCED)
        if self._pytorch is PyTorch.WELCOME and suits_pytorch(node):
            raise Unsupported("PyTorch has a kernel made for it")
        if operator_name(node) in randoms.RULES and keys.KEY not in node.meta:
            raise Unsupported("it has a generator of its own, or is complex")
        if any(n.op != "get_attr" and fake(n) is None for n in node.all_input_nodes):
            raise Unsupported("an operand's type is unknown")
        self._check_conjugates(node)
        if self._runs_here:
            _check_gpus(_tensors(fake(node)))
        return self._place(node, to_terms(node))

    def _check_conjugates(self, node: fx.Node) -> None:
        """Memory holds the conjugate of such a tensor, so only a view may be one."""
        in_memory = [
            n
            for n in node.all_input_nodes
            if self.translations[n].role is not Role.VIEW
        ]
        if not is_view(node):
            in_memory.append(node)
        if any(x.is_conj() for x in _tensors([fake(n) for n in in_memory])):
            raise Unsupported("a tensor is conjugated lazily")

    def _scan_terms(self, node: fx.Node) -> Sequence[Term]:
        arguments: Any = node.args
        combiner, operands, captured = arguments
        for operand in operands:
            _check_supported(fake(operand))
            if fake(operand).is_complex():
                raise Unsupported("Ferrite lacks it for complex numbers")
        module = operator.attrgetter(combiner.target)(self._module)
        return translate_scan(module, operands, captured, _apply)

    def _flex_terms(self, node: fx.Node) -> Sequence[Term]:
        known: dict[Tensor, Term] = {}

        def resolve(operand: fx.Node) -> Any:
            if operand.op == "get_attr" and not isinstance(fake(operand), Tensor):
                return operator.attrgetter(str(operand.target))(self._module)
            if isinstance(value := _distinct(fake(operand)), Tensor):
                _check_supported(value)
                known[value] = operand
            return value

        def trace(function: Callable[..., Tensor], args: Sequence[Any]) -> Term:
            steps, result = record(partial(function, *args), args)
            _apply_steps(steps, known)
            return known[result]

        args: Any = fx.map_arg(node.args, resolve)
        return flex.translate_flex(args, known, trace)[: len(fake(node))]

    def _control_terms(self, node: fx.Node) -> Sequence[Term]:
        def resolve(operand: fx.Node) -> Any:
            if operand.op == "get_attr" and not isinstance(fake(operand), Tensor):
                return self._subgraph(
                    operator.attrgetter(str(operand.target))(self._module)
                )
            if not isinstance(x := fake(operand), Tensor):
                return x
            _check_supported(x)
            return Value(operand, x.dtype, tuple(x.shape))

        is_read = (x.users for x in node.users if is_data_size(fake(x)))
        if self._pytorch is not PyTorch.ABSENT and any(is_read):
            raise Unsupported("it gives an integer that is no tensor")
        args: Any = fx.map_arg(node.args, resolve)
        return control.RULES[operator_name(node)](fake(node), *args)

    def _subgraph(self, module: fx.GraphModule) -> control.Traced:
        inline_regions(module)
        self._sizes.add_data_sizes(module.graph)
        translations = translate(
            module,
            self._sizes,
            self._forced,
            runs_here=self._runs_here,
            pytorch=PyTorch.ABSENT,
        )
        for node, translation in translations.items():
            if translation.fallback:
                raise Unsupported(f"it needs {translation.fallback}")
            if changes_input(node) or operator_name(node) == "aten._assert_async":
                raise Unsupported(f"it needs {operator_name(node)}")
        definitions = {n: t.terms[0] for n, t in translations.items() if t.terms}
        returned = module.graph.output_node().all_input_nodes
        needed = [x for x in returned if isinstance(fake(x), Tensor)]
        for node in needed + self._sizes.nodes(
            list(definitions.values()), module.graph
        ):
            if node.op != "placeholder" and node not in definitions:
                raise Unsupported(f"it needs {operator_name(node)}")
        return control.Traced(module.graph, definitions)

    def _translate_getitem(self, node: fx.Node) -> Translation:
        whole, index = node.args
        assert isinstance(whole, fx.Node)
        parent = self.translations[whole]
        if parent.role is Role.PYTORCH:
            return Translation(Role.PYTORCH, node.all_input_nodes)
        assert isinstance(index, int)
        role = Role.VIEW if parent.role is Role.VIEW else Role.RESULT
        return Translation(role, [whole], [parent.terms[index]], parent.is_literal)

    def _place(self, node: fx.Node, results: Sequence[Term]) -> Translation:
        leaves = [x for x in terms.leaves(results) if isinstance(x, fx.Node)]
        reads = [leaf for leaf in leaves if leaf.graph is node.graph]
        self._check_layouts(node, reads)
        needs = self._sizes.nodes(results, node.graph)
        for x in _tensors([_results(node), *map(fake, reads)]):
            sizes = *x.shape, *x.stride()
            sources = (n for size in sizes for n in self._sizes.sources(size))
            needs += [n for n in sources if n.graph is node.graph]
        # PyTorch makes a view again where it is used, so that can define no size.
        if terms.defines_sizes(results) and (
            self._pytorch is PyTorch.ABSENT or not is_view(node)
        ):
            own = node, *(x for x in node.users if x.target is operator.getitem)
            needs = [n for n in needs if n not in own]
        if not self._have_run(needs):
            raise Unsupported("its shape cannot be expressed")
        is_literal = all(self.translations[n].is_literal for n in reads) and (
            not reads or is_view(node) or operator_name(node) in _COPIES
        )
        if is_view(node):
            return Translation(
                Role.VIEW, [*needs, *node.all_input_nodes], results, is_literal
            )
        return Translation(Role.COMPUTED, needs, results, is_literal)

    def _have_run(self, nodes: Sequence[fx.Node]) -> bool:
        return all(node in self.translations for node in nodes)

    def _check_layouts(self, node: fx.Node, reads: Sequence[fx.Node]) -> None:
        results = _tensors(_results(node))
        if node.kwargs.get("pin_memory"):
            raise Unsupported("its result is in pinned memory")
        for operand in reads:
            x = fake(operand)
            is_host_scalar = x.is_cpu and x.ndim == 0
            if not (is_host_scalar or self.translations[operand].is_literal) and any(
                result.device != x.device for result in results
            ):
                raise Unsupported("it moves data between devices")


def _terms(node: fx.Node) -> list[Term]:
    assert isinstance(node.target, OpOverload)
    # Each operand gets a tensor of its own, by which its term is found.
    key = {"key": node.meta[keys.KEY]} if keys.KEY in node.meta else {}
    operands = {n: _distinct(fake(n)) for n in (*node.all_input_nodes, *key.values())}
    known: dict[Tensor, Term] = {
        x: n for n, x in operands.items() if isinstance(x, Tensor)
    }
    args, kwargs = fx.map_arg((node.args, {**node.kwargs, **key}), operands.__getitem__)
    operation = Operation(node.target, args, kwargs, _results(node))
    check_accepted(operation)
    return _apply(operation, known)


def _apply(operation: Operation, known: dict[Tensor, Term]) -> list[Term]:
    """Returns a term for each result, given those of the operands."""
    args = list(operation.args)
    if operation.name in FLOAT_CONSUMERS:
        args[:2] = tree_map_only(torch.SymFloat, float_value, args[:2])
    if operation.name in complexes.ARITHMETIC:
        as_tensor = partial(complexes.scalar, operation.result.dtype)
        args[:2] = tree_map_only(complex, as_tensor, args[:2])
    items = tree_leaves((args, operation.kwargs, operation.result))
    for item in items:
        _check_supported(item)

    if rule := RULES.get(operation.name):
        _check_complex(operation, _tensors(items))
        args, kwargs = tree_map_only(
            Tensor, partial(_value, known), (args, operation.kwargs)
        )
        made = rule(operation.result, *args, **kwargs)
        return list(made) if isinstance(made, Sequence) else [made]

    return _apply_expansion(operation, known)


def _apply_steps(steps: Sequence[Operation], known: dict[Tensor, Term]) -> None:
    for step in steps:
        try:
            if outputs := _tensors(step.result):
                made = (t for t in _apply(step, known) if t is not terms.UNUSED)
                known.update(zip(outputs, made, strict=True))
        except Unsupported as reason:
            raise Unsupported(f"it needs {step.name} ({reason})") from None


def _apply_expansion(operation: Operation, known: dict[Tensor, Term]) -> list[Term]:
    steps, result = expand(operation)
    _apply_steps(steps, known)
    got, want = tree_leaves(result), tree_leaves(operation.result)
    if len(got) != len(want) or not all(map(_has_same_shape, got, want)):
        raise Unsupported("PyTorch's expansion gives results of another shape")
    return [
        terms.UNUSED
        if expected is None
        else terms.cast(_value(known, x), expected.dtype)
        for x, expected in zip(got, want, strict=True)
    ]


def _value(known: Mapping[Tensor, Term], x: Tensor) -> Value:
    term = known[x] if x in known else _constant(x)
    return Value(term, x.dtype, tuple(x.shape), x)


def _has_same_shape(got: Tensor | None, want: Tensor | None) -> bool:
    if got is None or want is None:
        return want is None
    return got.ndim == want.ndim and all(
        statically_known_true(a == b)
        for a, b in zip(got.shape, want.shape, strict=True)
    )


def _check_supported(item: object) -> None:
    match item:
        case Tensor() if item.dtype not in terms.TYPE_NAMES:
            raise Unsupported(f"Ferrite has no type {item.dtype}")
        case Tensor() if not (item.is_cpu or (item.is_cuda and torch.version.cuda)):
            raise Unsupported(f"Ferrite does not run on {item.device}")
        case Tensor() if not is_strided(item) or item.is_neg() or item._is_zerotensor():
            raise Unsupported("a tensor is not plain strided memory")
        case Tensor() if item.ndim > _MAX_RANK:
            raise Unsupported(f"a tensor has more than {_MAX_RANK} axes")
        case torch.SymFloat() | torch.SymBool():
            raise Unsupported("an argument is a symbolic float or bool")
        case complex():
            raise Unsupported("an argument is a complex number")
        case int() if item >= 2**63:
            raise Unsupported("an argument does not fit in 64 signed bits")


def _check_gpus(tensors: Sequence[Tensor]) -> None:
    for device in {x.device for x in tensors if x.is_cuda and torch.version.cuda}:
        if torch.cuda.get_device_capability(device) < _OLDEST_GPU:
            raise Unsupported(f"{device} is older than compute capability 8.0")


def _check_complex(operation: Operation, tensors: Sequence[Tensor]) -> None:
    if not any(x.is_complex() for x in tensors):
        return
    if operation.name not in complexes.TAKE_COMPLEX or (
        operation.name in complexes.ACCUMULATIONS and not operation.result.is_complex()
    ):
        raise Unsupported("Ferrite lacks it for complex numbers")


def _constant(data: object) -> Constant:
    if not isinstance(data, Tensor) or isinstance(data, FakeTensor):
        raise Unsupported("a constant's value is unknown")
    _check_supported(data)
    if data.numel() > _MAX_CONSTANT_ELEMENTS or data.is_complex():
        raise Unsupported("a constant is complex, or too large to write out")
    with unset_fake_temporarily():
        return Constant(data.dtype, tuple(data.shape), tuple(data.flatten().tolist()))


def _left_to_pytorch(node: fx.Node, reason: str) -> Translation:
    computes = node.op == "call_function" and _tensors(fake(node)) and not is_view(node)
    fallback = Fallback(operator_name(node), reason) if computes else None
    return Translation(Role.PYTORCH, node.all_input_nodes, fallback=fallback)


def _reads_integer(node: fx.Node) -> bool:
    reads = operator_name(node) in ("aten._local_scalar_dense", "aten.item")
    return reads and isinstance(fake(node), torch.SymInt)


def _is_pure_integer(node: fx.Node) -> bool:
    """Whether a node that gives an integer only asks about sizes or does sums."""
    return not isinstance(node.target, OpOverload) or operator_name(node).startswith(
        "aten.sym_"
    )


def _distinct(value: Any) -> Any:
    return value.detach() if isinstance(value, Tensor) else value


def _tensors(value: object) -> list[Tensor]:
    return [leaf for leaf in tree_leaves(value) if isinstance(leaf, Tensor)]
