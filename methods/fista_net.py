"""FISTA-Net: seven stages of FISTA that share a learned transform, with monotone steps, thresholds and momentum.

Source: Xiang, Dong and Yang, "FISTA-Net", IEEE TMI 2021. The network is `bench.models.fista_net.FISTANet`; its loss
also asks that the learned inverse undo the transform, and that the transform be sparse. The recipe is its code's 150
epochs, of the 300 images in AdaptNet's paper. Departures: the gradient step uses the physics' own weighting in place of
a learned matrix, stages do not clip at zero, and the threshold starts lower.
"""

import bench


@bench.register("fista_net")
class FISTANet(bench.Trained):
    label = "FISTANet"
    needs = "fista_net"
    recipe = {"architecture": "fista_net", "objective": "constrained", "steps": 45_000, "batch": 1, "lr": 1e-4}
