"""Train a small MoDL on simulated coils, then score it on real k-space, frozen and adapted: runs/modl/tables/raw.tex"""

import torch
from hydra.utils import instantiate

import bench
from bench.data.datasets import open_dataset
from bench.physics.coils import birdcage_maps

denoiser = {"_target_": "deepinv.models.DnCNN", "in_channels": 2, "out_channels": 2, "depth": 5, "nf": 24}
modl = {"_target_": "deepinv.models.MoDL", "denoiser": denoiser | {"pretrained": None}, "num_iter": 4}

torch.manual_seed(0)
model, brain, maps = instantiate(modl), open_dataset("brain"), birdcage_maps(4, (64, 64))
images = torch.stack([torch.from_numpy(brain.image(sample)) for sample in brain.samples("train")])
rates = [{"params": model.prior.parameters(), "lr": 1e-3}, {"params": model.params_algo.parameters(), "lr": 2e-2}]
optimiser = torch.optim.Adam(rates)
for step in range(1200):
    index, top, left = (int(torch.randint(count, ())) for count in (len(images), 128, 96))
    phase = torch.nn.functional.interpolate(torch.rand(()) * torch.randn(1, 1, 8, 8), (64, 64), mode="bicubic")
    x = images[index, top : top + 64, left : left + 64] * torch.cat([phase.cos(), phase.sin()], 1)
    physics = bench.SENSE(bench.make_mask("equispaced", (64, 64), ratio=0.25, seed=step), maps, sigma=0.005)
    optimiser.zero_grad()
    (model(physics.measure(x, seed=step), physics) - x).abs().mean().backward()
    optimiser.step()
torch.save(model.state_dict(), "modl.pt")

keys = {"masks": ["equispaced"], "methods": ["zero_filled", "pretrained", "auto", "zs_ssl"], "steps": 30}
bench.run("raw", scale="full", out="runs/modl", backbones=[modl | {"weights": "modl.pt"}], **keys)
