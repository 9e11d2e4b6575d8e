"""Traces `nn.LSTM`, `nn.GRU` and `nn.RNN` as scans, where PyTorch would unroll them."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, TypeAlias

import torch
import torch.nn.functional as F
from torch import Tensor
from torch._decomp import decomposition_table
from torch._higher_order_ops.scan import scan_op
from torch._ops import OpOverload

from ferrite._torch.nodes import overload

# Gives the next state, from what the input and the hidden state add to the gates.
_Cell: TypeAlias = Callable[[Tensor, Tensor, Sequence[Tensor]], list[Tensor]]


def _lstm(given: Tensor, recurrent: Tensor, state: Sequence[Tensor]) -> list[Tensor]:
    keep, forget, candidate, show = (given + recurrent).chunk(4, -1)
    cell = forget.sigmoid() * state[1] + keep.sigmoid() * candidate.tanh()
    return [show.sigmoid() * cell.tanh(), cell]


def _gru(given: Tensor, recurrent: Tensor, state: Sequence[Tensor]) -> list[Tensor]:
    own, other = given.chunk(3, -1), recurrent.chunk(3, -1)
    reset, update = ((own[i] + other[i]).sigmoid() for i in (0, 1))
    candidate = (own[2] + reset * other[2]).tanh()
    return [(state[0] - candidate) * update + candidate]


_CELLS: Mapping[str, _Cell] = {
    "aten.lstm": _lstm,
    "aten.gru": _gru,
    "aten.rnn_tanh": lambda given, recurrent, _: [(given + recurrent).tanh()],
    "aten.rnn_relu": lambda given, recurrent, _: [(given + recurrent).relu()],
}


def _run(
    cell: _Cell,
    x: Tensor,
    first: Sequence[Tensor],
    weights: Sequence[Tensor],
    has_biases: bool,
) -> list[Tensor]:
    """One direction of one layer. Returns its last state, and then its outputs."""
    of_input, of_hidden, *others = weights
    bias = others.pop(0) if has_biases else None

    def step(*arguments: Tensor) -> list[Tensor]:
        state, (now, weight, *rest) = arguments[: len(first)], arguments[len(first) :]
        recurrent = F.linear(state[0], weight, rest.pop(0) if has_biases else None)
        new = cell(now, recurrent, state)
        if rest:
            new[0] = F.linear(new[0], rest[0])
        return [*new, new[0].clone()]

    given = F.linear(x, of_input, bias)
    # A scan's operands must not share memory, as the weights do for cuDNN.
    copies = tuple(weight.clone() for weight in (of_hidden, *others))
    # In PyTorch 2.11, no gradient flows back through a state that starts without one.
    zero = sum(operand[:0].sum() for operand in (given, *copies))
    start = [(part + zero).contiguous() for part in first]
    return list(scan_op(step, start, [given], copies))


def _layers(op: OpOverload, cell: _Cell, *arguments: Any) -> Any:
    x, hidden, weights, has_biases, layers, dropout, train, both, batch_first = (
        arguments
    )
    if torch.is_autocast_enabled(x.device.type):  # A scan's state keeps its type.
        return decomposition_table[op](*arguments)
    states = [hidden] if isinstance(hidden, Tensor) else hidden
    directions = 2 if both else 1
    count = len(weights) // (layers * directions)
    x, last = x.transpose(0, 1) if batch_first else x, []
    for layer in range(layers):
        outputs = []
        for backward in range(directions):
            i = layer * directions + backward
            first, own = [s[i] for s in states], weights[i * count : (i + 1) * count]
            *state, y = _run(cell, x.flip(0) if backward else x, first, own, has_biases)
            last.append(state)
            outputs.append(y.flip(0) if backward else y)
        x = torch.cat(outputs, -1)
        if dropout and train and layer < layers - 1:
            x = torch.dropout(x, dropout, True)
    y = x.transpose(0, 1) if batch_first else x
    return y, *map(torch.stack, zip(*last, strict=True))


COMPOSITES: Mapping[OpOverload, Callable[..., Any]] = {
    overload(name, "input"): partial(_layers, overload(name, "input"), cell)
    for name, cell in _CELLS.items()
}
