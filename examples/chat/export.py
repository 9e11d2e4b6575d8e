"""Writes SmolLM2-135M-Instruct as model.firb, beside this file, with a cache as state.

The graph takes any number of tokens and the position of the first. It adds them to the
cache, and returns the logits of the token that follows.
"""

from pathlib import Path
from typing import Any

import ferrite
import torch
import torch.nn.functional as F
import transformers
from torch import Tensor, nn
from transformers.models.llama.modeling_llama import apply_rotary_pos_emb

NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"
PATH = Path(__file__).with_name("model.firb")
CAPACITY = 2048


class Layer(nn.Module):
    """One of the model's layers, with its cache in two buffers."""

    keys: Tensor
    values: Tensor

    def __init__(self, layer: Any) -> None:
        super().__init__()
        self.layer = layer
        heads = layer.self_attn.config.num_key_value_heads
        shape = 1, heads, CAPACITY, layer.self_attn.head_dim
        self.register_buffer("keys", torch.zeros(shape))
        self.register_buffer("values", torch.zeros(shape))

    def forward(
        self, x: Tensor, positions: Tensor, rotation: tuple[Tensor, Tensor]
    ) -> Tensor:
        layer, attention = self.layer, self.layer.self_attn
        h = layer.input_layernorm(x)
        q, k, v = (
            project(h).unflatten(-1, (-1, attention.head_dim)).transpose(1, 2)
            for project in (attention.q_proj, attention.k_proj, attention.v_proj)
        )
        q, k = apply_rotary_pos_emb(q, k, *rotation)
        self.keys.index_copy_(2, positions, k)
        self.values.index_copy_(2, positions, v)
        seen = torch.arange(CAPACITY) <= positions[:, None]
        mixed = F.scaled_dot_product_attention(
            q, self.keys, self.values, seen, enable_gqa=True
        )
        x = x + attention.o_proj(mixed.transpose(1, 2).flatten(2))
        y: Tensor = x + layer.mlp(layer.post_attention_layernorm(x))
        return y


class SmolLM(nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.table, self.rotary = model.model.embed_tokens, model.model.rotary_emb
        self.layers = nn.ModuleList(map(Layer, model.model.layers))
        self.norm, self.head = model.model.norm, model.lm_head

    def forward(self, tokens: Tensor, position: Tensor) -> Tensor:
        positions = position + torch.arange(tokens.shape[0])
        x = self.table(tokens[None])
        rotation = self.rotary(x, positions[None])
        for layer in self.layers:
            x = layer(x, positions, rotation)
        logits: Tensor = self.head(self.norm(x[0, -1]))
        return logits


def load_eager() -> Any:
    return transformers.AutoModelForCausalLM.from_pretrained(NAME, dtype=torch.float32)


if __name__ == "__main__":
    length = torch.export.Dim("length", min=1, max=CAPACITY)
    example = torch.arange(8), torch.tensor(0)
    shapes = {"tokens": {0: length}, "position": None}
    ferrite.export(SmolLM(load_eager()), example, PATH, dynamic_shapes=shapes)
    print(PATH)
