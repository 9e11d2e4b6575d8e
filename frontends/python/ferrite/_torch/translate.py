"""Says each node of an ATen graph in Ferrite's terms, or why that cannot be done."""

import enum
import operator
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, fx
from torch._ops import OpOverload
from torch.fx.experimental.symbolic_shapes import (
    GuardOnDataDependentSymNode,
)

from ferrite._errors import Unsupported
from ferrite._report import Fallback
from ferrite._torch import control, higher_order, keys, terms
from ferrite._torch.addressing import depend_on_copied_storage
from ferrite._torch.data_sizes import is_data_size, read_integer
from ferrite._torch.forced import ForcedOperators
from ferrite._torch.library_kernels import suits_pytorch
from ferrite._torch.mutations import changes_input
from ferrite._torch.nested_regions import inline_regions
from ferrite._torch.nodes import fake, is_view, operator_name
from ferrite._torch.operations import (
    constant,
    needed_results,
    operator_terms,
    tensors_in,
)
from ferrite._torch.rules import randoms
from ferrite._torch.sizes import Sizes
from ferrite._torch.terms import Term

# The reasons for the fallbacks that are allowed even with fallback=False.
FORCED = "force_fallback asks for it"
COLLECTIVE = "it communicates between processes"

_OLDEST_GPU = (8, 0)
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
            return Translation(Role.PYTORCH, [], [constant(data)], is_literal=True)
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
        takes_functions = operator_name(node) in higher_order.NAMES
        is_known = takes_functions or isinstance(node.target, OpOverload)
        if not is_known or not tensors_in(fake(node)):
            raise Unsupported("no translation")
        if self._forced.covers(node):
            raise Unsupported(FORCED)
        if self._pytorch is PyTorch.WELCOME and suits_pytorch(node):
            raise Unsupported("PyTorch has a kernel made for it")
        if operator_name(node) in randoms.RULES and keys.KEY not in node.meta:
            raise Unsupported(keys.why_keyless(node, self._runs_here))
        if any(n.op != "get_attr" and fake(n) is None for n in node.all_input_nodes):
            raise Unsupported("an operand's type is unknown")
        self._check_conjugates(node)
        if self._runs_here:
            _check_gpus(tensors_in(fake(node)))
        if not takes_functions:
            return self._place(node, operator_terms(node))
        is_read = (x.users for x in node.users if is_data_size(fake(x)))
        if self._pytorch is not PyTorch.ABSENT and any(is_read):
            raise Unsupported("it gives an integer that is no tensor")
        return self._place(node, higher_order.higher_order_terms(node, self._subgraph))

    def _check_conjugates(self, node: fx.Node) -> None:
        """Memory holds the conjugate of such a tensor, so only a view may be one."""
        in_memory = [
            n
            for n in node.all_input_nodes
            if self.translations[n].role is not Role.VIEW
        ]
        if not is_view(node):
            in_memory.append(node)
        if any(x.is_conj() for x in tensors_in([fake(n) for n in in_memory])):
            raise Unsupported("a tensor is conjugated lazily")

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
        for x in tensors_in([needed_results(node), *map(fake, reads)]):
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
        results = tensors_in(needed_results(node))
        if node.kwargs.get("pin_memory"):
            raise Unsupported("its result is in pinned memory")
        for operand in reads:
            x = fake(operand)
            is_host_scalar = x.is_cpu and x.ndim == 0
            if not (is_host_scalar or self.translations[operand].is_literal) and any(
                result.device != x.device for result in results
            ):
                raise Unsupported("it moves data between devices")


def _check_gpus(tensors: Sequence[Tensor]) -> None:
    for device in {x.device for x in tensors if x.is_cuda and torch.version.cuda}:
        if torch.cuda.get_device_capability(device) < _OLDEST_GPU:
            raise Unsupported(f"{device} is older than compute capability 8.0")


def _left_to_pytorch(node: fx.Node, reason: str) -> Translation:
    computes = (
        node.op == "call_function" and tensors_in(fake(node)) and not is_view(node)
    )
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
