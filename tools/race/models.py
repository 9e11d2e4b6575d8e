"""The families `model` and `training`: whole networks, with random weights."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from workloads import Maker, Program, workload


def network(
    m: Maker, kind: str, data: Tensor, config: dict[str, Any], **how: Any
) -> Program:
    """The class `kind` of the transformers library, as a function of its weights."""
    build = getattr(import_module("transformers"), kind)
    with torch.device(m.device):
        module = build(build.config_class(**config), **how).eval().to(m.randn().dtype)

    def forward(state: dict[str, Tensor], data: Tensor) -> Any:
        return torch.func.functional_call(module, state, (data,))[0]

    return forward, (dict([*module.named_parameters(), *module.named_buffers()]), data)


@workload("model")
def minilm_one_query(m: Maker) -> Program:
    config = {"hidden_size": 384, "num_hidden_layers": 6, "intermediate_size": 1536}
    return network(
        m, "BertModel", m.ints(30000, 1, 24), config, add_pooling_layer=False
    )


@workload("model")
def bert_base(m: Maker) -> Program:
    tokens = m.ints(30000, m.size(2, 64), m.size(128, 512))
    return network(m, "BertModel", tokens, {}, add_pooling_layer=False)


@workload("model")
def llama_prefill(m: Maker) -> Program:
    config = {
        "vocab_size": 49152,
        "hidden_size": 576,
        "intermediate_size": 1536,
        "num_hidden_layers": 8,
        "num_attention_heads": 9,
        "num_key_value_heads": 3,
        "use_cache": False,
    }
    tokens = m.ints(49152, m.size(1, 8), m.size(256, 2048))
    return network(m, "LlamaForCausalLM", tokens, config)


@workload("model")
def vit_small(m: Maker) -> Program:
    config = {"hidden_size": 384, "num_attention_heads": 6, "intermediate_size": 1536}
    images = m.randn(m.size(2, 256), 3, 224, 224)
    return network(m, "ViTModel", images, config, add_pooling_layer=False)


@workload("model")
def resnet18(m: Maker) -> Program:
    config = {
        "layer_type": "basic",
        "depths": [2] * 4,
        "hidden_sizes": [64, 128, 256, 512],
    }
    return network(m, "ResNetModel", m.randn(m.size(4, 256), 3, 224, 224), config)


@workload("training")
def block_gradients(m: Maker) -> Program:
    """Both passes of a language model of one block."""
    width, words = m.size(256, 1024), m.size(2000, 32000)
    batch = m.size(4, 16), m.size(256, 1024)

    def loss(w: dict[str, Tensor], tokens: Tensor, targets: Tensor) -> Tensor:
        def normalised(x: Tensor, norm: str, then: str) -> Tensor:
            return F.linear(F.layer_norm(x, (width,), w[norm]), w[then])

        x = F.embedding(tokens, w["table"])
        heads = torch.unflatten(normalised(x, "norm1", "qkv"), -1, (3, -1, 64))
        q, k, v = heads.permute(2, 0, 3, 1, 4).unbind()
        attended = F.scaled_dot_product_attention(q, k, v, is_causal=True)
        x = x + F.linear(attended.transpose(1, 2).flatten(2), w["out"])
        x = x + F.linear(F.gelu(normalised(x, "norm2", "up")), w["down"])
        logits = F.linear(x, w["table"]).flatten(0, 1)
        return F.cross_entropy(logits.float(), targets.flatten())

    weights = {
        "table": m.randn(words, width) / 32,
        "qkv": m.randn(3 * width, width) / 32,
        "out": m.randn(width, width) / 32,
        "up": m.randn(4 * width, width) / 32,
        "down": m.randn(width, 4 * width) / 64,
        "norm1": m.randn(width),
        "norm2": m.randn(width),
    }
    gradients: Callable[..., Any] = torch.func.grad(loss)
    return gradients, (weights, m.ints(words, *batch), m.ints(words, *batch))
