"""The torch.compile backend. Only this package imports PyTorch.

An ATen graph passes through these modules in turn:

    backend    takes the options, and has AOTAutograd make functional graphs, which
               aten_compiler leads on
    tracing    keeps whole the operators that PyTorch would write out unlike eager
    joint      cuts a training graph into its two passes, where saving says, and
               has chunked_loss take the largest logits out of it
    keys       gives each random operation its key
    translate  says each operation in Ferrite's terms (rules/, control), or why not
    partition  gathers the translations into regions, and peak_memory cuts them
    regions    has the printer write each region as .fir text, which programs compiles
    assemble   builds the graph that calls the compiled regions and the rest
    caching    lets PyTorch keep that compiled_graph, as a script, for later processes
"""

import torch


def register() -> None:
    """Makes the backend known by name, unless the entry point has."""
    if "ferrite" not in torch.compiler.list_backends():
        from ferrite._torch.backend import compile_graph

        torch._dynamo.register_backend(compile_graph, name="ferrite")
