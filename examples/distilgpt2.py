"""Runs pretrained DistilGPT2 through Ferrite, and checks it against eager PyTorch.

    pip install . torch transformers
    python examples/distilgpt2.py [--device cuda] ["A sentence to continue"]

The first run downloads the model (350 MB). All of it becomes Ferrite's kernels.
"""

import argparse
from functools import partial
from typing import Any

import ferrite
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

MODEL = "distilbert/distilgpt2"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("text", nargs="?", default="The Eiffel Tower is in the city of")
    parser.add_argument("--device", default="cpu")
    args = parser.parse_args()

    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    model: Any = AutoModelForCausalLM.from_pretrained(MODEL)
    model.to(args.device).eval()
    inputs = tokenizer(args.text, return_tensors="pt").to(args.device)

    reports: list[ferrite.Report] = []
    options: dict[str, Any] = {"report": reports.append}
    fast: Any = torch.compile(model, backend="ferrite", options=options)
    with torch.no_grad():
        expected = model(**inputs).logits
        logits = fast(**inputs).logits

    print(*reports, sep="\n")
    print(f"{args.text}[{tokenizer.decode(logits[0, -1].argmax())}]")
    torch.testing.assert_close(logits, expected, rtol=1e-4, atol=1e-4)
    print(f"The logits match eager's to {(logits - expected).abs().max():.1e}.")

    # Each step reads and extends a cache of keys and values.
    generate = partial(model.generate, **inputs, max_new_tokens=8, do_sample=False)
    wanted = generate()
    model.forward = torch.compile(model.forward, backend="ferrite")
    tokens = generate()
    torch.testing.assert_close(tokens, wanted)
    print(f"generate() gives eager's tokens: {tokenizer.decode(tokens[0])}")


if __name__ == "__main__":
    main()
