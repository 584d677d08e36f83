"""A method of your own: python -m bench run --suite mri_noisy plugins=[examples/my_method.py]"""

import bench


@bench.register("late_tuning")
class LateTuning(bench.BatchedMethod):
    """Moves only the backbone's last stage, under the range loss."""

    label = "Late tuning"
    steps: int = 50
    lr: float = 1e-4

    def solve(self, model, problem):
        network = problem.copy(model, lambda name: name.startswith("stages.11."))

        def loss():
            return bench.losses.range_loss(network, problem.y, problem.physics, problem.streams, alpha=0.3)[0]

        problem.fit(network, loss, steps=self.steps, lr=self.lr)
        return network(problem.y, problem.physics)
