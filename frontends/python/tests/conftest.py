import os

import ferrite  # noqa: F401  (registers the backend, if it is not installed)
import pytest
import torch
from torch.utils._pytree import tree_leaves, tree_map_only


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["FERRITE_CACHE_DIR"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(autouse=True)
def fresh_state(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path_factory.mktemp("torch")))
    torch.compiler.reset()
    torch.manual_seed(0)


@pytest.fixture(autouse=True)
def exact_eager(monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)


@pytest.fixture
def cuda():
    if not torch.cuda.is_available():
        pytest.skip("needs a GPU")
    return "cuda"


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    return "cpu" if request.param == "cpu" else request.getfixturevalue("cuda")


class Compiled:
    """A function under the backend, with the reports of its graphs."""

    def __init__(self, function, fallback=False, **how):
        self.reports = []
        self.eager = function
        options = {"fallback": fallback, "report": self.reports.append}
        self.fast = torch.compile(
            function, backend="ferrite", fullgraph=True, options=options, **how
        )

    def check(self, *inputs, **tolerance):
        """Compares values, types and strides with eager's, and returns the result."""
        got, want = self.fast(*inputs), self.eager(*inputs)
        torch.testing.assert_close(got, want, equal_nan=True, **tolerance)
        assert tree_map_only(torch.Tensor, _strides, tree_leaves(got)) == tree_map_only(
            torch.Tensor, _strides, tree_leaves(want)
        )
        return got

    def check_gradients(self, *inputs, **tolerance):
        """Compares the results, and the gradients of a random weighting of them."""
        leaves = [x.requires_grad_() for x in inputs if x.is_floating_point()]
        got, want = tree_leaves(self.fast(*inputs)), tree_leaves(self.eager(*inputs))
        torch.testing.assert_close(got, want, **tolerance)
        weights = [torch.randn_like(y) for y in want]
        torch.testing.assert_close(
            torch.autograd.grad(got, leaves, weights),
            torch.autograd.grad(want, leaves, weights),
            **tolerance,
        )

    @property
    def regions(self):
        return [region for report in self.reports for region in report.regions]

    @property
    def fallbacks(self):
        return [f.operator for report in self.reports for f in report.fallbacks]


def _strides(x):
    pairs = zip(x.shape, x.stride(), strict=True)
    return [stride for extent, stride in pairs if extent > 1 and x.numel() > 0]


@pytest.fixture
def compiled():
    return Compiled
