"""REI: a residual U-Net trained with no clean images, by SURE and by equivariance to rotations.

Source: Chen, Tachella and Davies, "Robust Equivariant Imaging", CVPR 2022. The loss is `bench.losses.sure` plus
`bench.losses.equivariance_loss`. The recipe is its MRI demo's 500 epochs, of the 300 images in AdaptNet's paper.
Departures: no batch normalisation; one rotation a step, not two; fresh noise at each step; and for CT, SURE takes the
noise after the log as Gaussian with each ray's variance.
"""

import bench


@bench.register("rei")
class REI(bench.Trained):
    label = "REI"
    group = "Unsupervised"
    needs = "unet"
    recipe = {"architecture": "unet", "objective": "rei", "steps": 75_000, "batch": 2, "lr": 5e-4}
