"""Has Dynamo guard where inputs start in their storage, if a graph depends on that.

Dynamo checks only sizes and strides. But `as_strided` counts from the start of the
storage, and AOTAutograd uses it for inputs that overlap and are updated in place.
"""

from torch import Tensor, fx
from torch._dynamo.guards import GuardBuilder, install_guard
from torch._dynamo.source import TensorProperty, TensorPropertySource
from torch._guards import TracingContext

from ferrite._torch.sizes import is_strided
from ferrite._torch.translate import operator_name


def guard_offsets(dynamo_graph: fx.Graph, aten_graph: fx.Graph) -> None:
    addresses = any("as_strided" in operator_name(node) for node in aten_graph.nodes)
    if not addresses or TracingContext.try_get() is None:
        return
    for node in dynamo_graph.find_nodes(op="placeholder"):
        argument = node.meta.get("grapharg")
        if argument is None or not _has_storage(x := argument.fake_tensor):
            continue
        if isinstance(x.storage_offset(), int):  # A symbol has its own guards.
            offset = TensorPropertySource(argument.source, TensorProperty.STORAGE_OFFSET)
            install_guard(offset.make_guard(GuardBuilder.EQUALS_MATCH))


def _has_storage(x: object) -> bool:
    return isinstance(x, Tensor) and is_strided(x)
