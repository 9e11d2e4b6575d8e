"""Writes out the calls of each `nested_compile_region`, so that they fuse.

Ferrite compiles equal kernels once, wherever they stand.
"""

import operator
from typing import Any

from torch import fx
from torch._guards import detect_fake_mode

from ferrite._torch.nodes import fake, is_view, operator_name


def inline_regions(module: fx.GraphModule) -> None:
    pending = list(module.graph.nodes)
    while pending:
        if operator_name(node := pending.pop()) == "invoke_subgraph":
            pending += _inline(module, node)


def _inline(module: fx.GraphModule, call: fx.Node) -> list[fx.Node]:
    """Returns the new nodes."""
    arguments: Any = call.args
    attribute, _, *operands = arguments
    region = operator.attrgetter(attribute.target)(module).graph
    copies = dict(zip(region.find_nodes(op="placeholder"), operands, strict=True))
    with module.graph.inserting_before(call):
        results: Any = module.graph.graph_copy(region, copies)
    added: list[fx.Node] = list(copies.values())[len(operands) :]
    for node in added:
        if node.op == "get_attr":
            node.target = f"{attribute.target}.{node.target}"
        elif is_view(node) or node.target is operator.getitem:
            _trace_again(node)
    for user in list(call.users):
        result = results[user.args[1]]
        for reader in list(user.users):
            reader.replace_input_with(user, result)
        module.graph.erase_node(user)
    module.graph.erase_node(call)
    return added


def _trace_again(view: fx.Node) -> None:
    """So that it shares the storage of this call's operand."""
    args, kwargs = fx.map_arg((view.args, view.kwargs), fake)
    mode = detect_fake_mode([args, fake(view)])
    if mode and callable(view.target) and not view.meta.get("unbacked_bindings"):
        with mode:
            view.meta["val"] = view.target(*args, **kwargs)
