"""GAN: ADMM that alternates a TV-regularised inversion with a CNN, trained with L2 and adversarial losses.

Source: Liu, Kuang and Zhang, "Image Reconstruction by Splitting Deep Learning Regularization from Iterative Inversion",
MICCAI 2018. This is a re-implementation from that description, not checked against the paper or its code. The network
is `bench.models.splitting.Splitting`. It trains end to end, for the backbone's 200 epochs of 300 images in AdaptNet's
paper.
"""

import bench


@bench.register("gan")
class GAN(bench.Trained):
    label = "GAN"
    needs = "splitting"
    recipe = {"architecture": "splitting", "objective": "adversarial", "steps": 60_000, "batch": 1, "lr": 5e-4}
