"""Expands the operators that have no rule, by PyTorch's definitions or by Ferrite's.

They are expanded here, one operation at a time, and not by AOTAutograd. That way
an operation whose expansion needs something that Ferrite lacks stays whole and
keeps PyTorch's kernel, and every result keeps eager's strides.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch._decomp import decomposition_table
from torch._dispatch.python import enable_python_dispatcher
from torch._guards import detect_fake_mode
from torch._ops import OpOverload
from torch.utils._python_dispatch import TorchDispatchMode

from ferrite._errors import Unsupported
from ferrite._torch import lists
from ferrite._torch.definitions import DEFINITIONS
from ferrite._torch.nodes import overload

# A list, because some definitions are only specifications: they would lose
# to the library.
_WORTH_EXPANDING = frozenset(
    f"aten.{name}"
    for name in """
    _addmm_activation _batch_norm_no_update _batch_norm_with_update_functional
    _chunk_cat _euclidean_dist _fused_rms_norm_backward _log_softmax_backward_data
    _native_batch_norm_legit _native_batch_norm_legit_functional _prelu_kernel
    _prelu_kernel_backward _safe_softmax _softmax_backward_data _unsafe_masked_index
    _unsafe_masked_index_put_accumulate _weight_norm_interface addcdiv addcmul addr
    affine_grid_generator aminmax batch_norm_backward binary_cross_entropy_backward
    binary_cross_entropy_with_logits block_diag celu channel_shuffle col2im
    count_nonzero cudnn_batch_norm cudnn_batch_norm_backward deg2rad diag_embed
    diagonal_backward dist dot elu_backward eye frac gelu_backward glu glu_backward
    hann_window hardsigmoid_backward hardswish_backward hardtanh heaviside huber_loss
    huber_loss_backward im2col isneginf isposinf leaky_relu_backward lerp linalg_cross
    linalg_vector_norm log_sigmoid_backward log_sigmoid_forward logaddexp logaddexp2
    logit logit_backward logspace mish_backward mse_loss mse_loss_backward
    multi_margin_loss multilabel_margin_loss_forward mvlgamma nan_to_num nansum
    native_batch_norm native_batch_norm_backward native_dropout_backward
    native_group_norm_backward native_layer_norm_backward norm pixel_shuffle
    pixel_unshuffle rad2deg reflection_pad1d reflection_pad1d_backward reflection_pad2d
    reflection_pad2d_backward reflection_pad3d reflection_pad3d_backward renorm
    replication_pad1d replication_pad2d replication_pad3d roll rot90
    rrelu_with_noise_backward select_backward sigmoid_backward silu_backward sinc
    slice_backward smooth_l1_loss smooth_l1_loss_backward soft_margin_loss
    soft_margin_loss_backward softplus_backward special_entr special_log_ndtr
    special_xlog1py stack take tanh_backward trace tril tril_indices triu triu_indices
    unfold_backward unsafe_split_with_sizes vdot xlogy
    """.split()  # noqa: SIM905
)


@dataclass(frozen=True)
class Operation:
    """An operator with its arguments and its result; tensors are fake."""

    op: OpOverload
    args: Sequence[Any]
    kwargs: Mapping[str, Any]
    result: Any

    @property
    def name(self) -> str:
        """Such as "aten.add", whatever the overload."""
        return str(self.op.overloadpacket)


def expand(operation: Operation) -> tuple[list[Operation], Any]:
    """Returns simpler operations that do the same, in order, and their result."""
    op = operation.op
    definition: Callable[..., Any]
    if operation.name.startswith(lists.PREFIX):
        definition = partial(lists.member_by_member, operation.name)
    elif operation.name in DEFINITIONS:
        definition = DEFINITIONS[operation.name]
    elif torch.Tag.view_copy in op.tags:
        definition = overload(operation.name.removesuffix("_copy"), op._overloadname)
    elif operation.name in _WORTH_EXPANDING and op in decomposition_table:
        definition = decomposition_table[op]
    else:
        raise Unsupported("no translation")
    # Some definitions change a list that they are given.
    args = [list(x) if isinstance(x, list) else x for x in operation.args]
    return record(
        partial(definition, *args, **operation.kwargs),
        [operation.args, operation.result],
    )


def record(function: Callable[[], Any], fakes: object) -> tuple[list[Operation], Any]:
    """Returns what `function` does to `fakes`, in order, and its result."""
    recorder = _Recorder()
    fake_mode = detect_fake_mode(fakes)
    assert fake_mode is not None
    try:
        with torch.no_grad(), fake_mode, enable_python_dispatcher(), recorder:
            result = function()
    except Unsupported:
        raise
    except Exception as error:
        # The definitions cover fewer cases than the kernels do.
        raise Unsupported(f"PyTorch could not expand it: {error}") from error
    if result is NotImplemented:
        raise Unsupported("PyTorch could not expand it")
    return recorder.operations, result


class _Recorder(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.operations: list[Operation] = []

    def __torch_dispatch__(
        self,
        func: OpOverload,
        types: Sequence[type],
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> Any:
        kwargs = kwargs or {}
        if torch.Tag.data_dependent_output in func.tags:
            raise Unsupported("it reads a tensor's value")
        if func.namespace == "prim":  # A fake tensor is asked for its device.
            return func(*args, **kwargs)
        # Under inference_mode, composite operators arrive here unexpanded.
        with self:
            result = func.decompose(*args, **kwargs)
        if result is NotImplemented:
            result = func(*args, **kwargs)
            self.operations.append(Operation(func, args, kwargs, result))
        return result
