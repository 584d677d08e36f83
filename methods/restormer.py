"""Restormer: deepinv's network, trained with an L1 loss to map the zero-filled or FBP image to the clean one.

Source: Zamir et al., "Restormer", CVPR 2022. The recipe is its code's for denoising at one patch size, on one device.
Departures: Adam without weight decay, and no progressive patch sizes or mixup.
"""

import bench


@bench.register("restormer")
class Restormer(bench.Trained):
    label = "Restormer"
    needs = "restormer"
    recipe = {
        "architecture": "restormer",
        "objective": "absolute",
        "steps": 300_000,
        "batch": 8,
        "patch": 128,
        "lr": 3e-4,
    }
