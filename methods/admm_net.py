"""ADMM-Net: ten stages of ADMM with an exact k-space update, learned 5x5 filters and a learned nonlinearity.

Source: Yang, Sun, Li and Xu, "ADMM-CSNet", TPAMI 2018. The network is `bench.models.admm_net.ADMMNet`. Departures: it
trains with Adam on the backbone's loss, for the backbone's 200 epochs of 300 images in AdaptNet's paper, as the
source's own budget is not known to us.
"""

import bench


@bench.register("admm_net")
class ADMMNet(bench.Trained):
    label = "ADMMNet"
    needs = "admm_net"
    recipe = {"architecture": "admm_net", "objective": "supervised", "steps": 60_000, "batch": 1, "lr": 1e-3}
