"""Streams the model's answer to a prompt; the Python twin of generate.cc.

With --check, it fails unless eager PyTorch gives the same tokens.
"""

import argparse
import sys
from collections.abc import Iterator, Sequence
from itertools import islice, takewhile
from typing import Any

import ferrite
import torch
import transformers
from export import CAPACITY, NAME, PATH, load_eager


def generate(program: ferrite.Program, prompt: Sequence[int]) -> Iterator[int]:
    """Yields the likeliest next token until the cache is full."""
    state, tokens, position = program.new_state(), list(prompt), 0
    while position + len(tokens) <= CAPACITY:
        (logits,) = program.step(state, tokens, position)
        position += len(tokens)
        tokens = [int(logits.argmax())]
        yield tokens[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prompt")
    parser.add_argument("--tokens", type=int, default=100, help="the most to make")
    parser.add_argument("--check", action="store_true")
    arguments = parser.parse_args()

    tokenizer: Any = transformers.AutoTokenizer.from_pretrained(NAME)
    chat = [{"role": "user", "content": arguments.prompt}]
    prompt = tokenizer.apply_chat_template(
        chat, add_generation_prompt=True, return_dict=False
    )
    if len(prompt) > CAPACITY:
        sys.exit(f"the prompt has {len(prompt)} tokens, and only {CAPACITY} fit")
    streamer: Any = transformers.TextStreamer(tokenizer)
    answer = []
    made = islice(generate(ferrite.load(PATH), prompt), arguments.tokens)
    for token in takewhile(lambda token: token != tokenizer.eos_token_id, made):
        answer.append(token)
        streamer.put(torch.tensor([token]))
    streamer.end()

    if arguments.check and answer:
        eager = load_eager().generate(
            torch.tensor([prompt]), max_new_tokens=len(answer), do_sample=False
        )
        if eager[0, len(prompt) :].tolist() != answer:
            sys.exit("eager PyTorch gives other tokens")
        print(f"eager PyTorch gives the same {len(answer)} tokens")


if __name__ == "__main__":
    main()
