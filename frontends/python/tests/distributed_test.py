"""Two local processes, which talk through gloo on the loopback interface."""

import copy
import os
from datetime import timedelta

import ferrite  # noqa: F401  (registers the backend in each process)
import pytest
import torch
import torch.distributed as dist
from torch import nn


class Network(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second = nn.Linear(512, 512), nn.Linear(512, 512)

    def forward(self, x):
        return self.second(self.first(x).tanh()).tanh()


def check_data_parallel(rank):
    torch.manual_seed(0)
    ours = Network()
    theirs, data, reports = copy.deepcopy(ours), torch.randn(3, 2, 5, 512), []
    # Buckets this small have Dynamo cut the graph between the layers.
    parallel = nn.parallel.DistributedDataParallel(ours, bucket_cap_mb=1)
    options = {"fallback": False, "report": reports.append}
    fast = torch.compile(parallel, backend="ferrite", options=options)
    for model, function, batches in (ours, fast, data[:, rank]), (theirs, theirs, data):
        optimizer = torch.optim.SGD(model.parameters(), 0.5)
        for batch in batches:
            optimizer.zero_grad()
            function(batch).square().mean().backward()
            optimizer.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())
    kinds = [report.kind for report in reports]
    assert kinds.count("forward") == kinds.count("backward") > 1, kinds


def check_collectives(rank):
    def f(x):
        # The three have one shape, so any other order would mix them up.
        total, greatest, shared = x * 2, x.sin(), x + 1
        dist.all_reduce(total)
        dist.all_reduce(greatest, dist.ReduceOp.MAX)
        shared = shared * total
        dist.all_reduce(shared)
        return shared - greatest

    x, reports = torch.arange(12.0) + rank, []
    options = {"fallback": False, "report": reports.append}
    got = torch.compile(f, backend="ferrite", fullgraph=True, options=options)(x)
    torch.testing.assert_close(got, f(x))
    left = [fallback.operator.partition(".")[2] for fallback in reports[0].fallbacks]
    assert left == ["all_reduce", "wait_tensor"] * 3


def run(rank, rendezvous):
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    dist.init_process_group(
        "gloo", rendezvous, timedelta(minutes=5), world_size=2, rank=rank
    )
    try:
        check_data_parallel(rank)
        check_collectives(rank)
    finally:
        dist.destroy_process_group()


@pytest.mark.skipif(not dist.is_gloo_available(), reason="needs gloo")
def test_data_parallel_training_and_collectives(tmp_path):
    torch.multiprocessing.spawn(run, ((tmp_path / "rendezvous").as_uri(),), nprocs=2)
