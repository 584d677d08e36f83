"""Low-rank adapters (LoRA) on every convolution of any backbone, fitted once to a whole volume.

method = bench.get_method("low_rank", steps=100)
method.adapt(model, y, physics, groups=["scan"] * len(y)).image
"""

import copy

import torch

import bench


class LowRank(torch.nn.Module):
    """Adds ``up @ down`` to a weight. It starts at no effect."""

    def __init__(self, weight, rank):
        super().__init__()
        down = torch.randn(rank, weight[0].numel(), generator=torch.Generator().manual_seed(0))
        self.down = torch.nn.Parameter(torch.nn.functional.normalize(down).to(weight))
        self.up = torch.nn.Parameter(weight.new_zeros(len(weight), rank))

    def forward(self, weight):
        return weight + (self.up @ self.down).view_as(weight)


@bench.register("low_rank")
class LowRankTuning(bench.Recorrupted):
    rank: int = 4

    def network(self, model, problem):
        model = copy.deepcopy(model)
        for conv in [module for module in model.modules() if isinstance(module, torch.nn.Conv2d)]:
            torch.nn.utils.parametrize.register_parametrization(conv, "weight", LowRank(conv.weight, self.rank))
        return problem.copy(model, lambda name: name.endswith((".down", ".up")))
