"""The type in which PyTorch does arithmetic on floats."""

import torch


def widened(dtype: torch.dtype) -> torch.dtype:
    """float32, unless `dtype` needs more."""
    return torch.promote_types(dtype, torch.float32)
