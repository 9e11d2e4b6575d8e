"""The reader's model. As a program, it runs once under Ferrite."""

import torch

model = torch.nn.Sequential(torch.nn.Linear(8, 8), torch.nn.LayerNorm(8))
x = torch.randn(4, 8)

if __name__ == "__main__":
    with torch.no_grad():
        torch.compile(model, backend="ferrite")(x)
