"""The cases of `python -m bench speed` under pytest-benchmark, to compare commits: see docs/performance.md."""

import math

import pytest

from bench.speed.cases import CASES, Timed, Workload


@pytest.mark.parametrize("case", CASES)
def test_fast_engine(benchmark, tiny, rounds, case):
    workload = Workload(samples=1, steps=1, size=(16, 16)) if tiny else Workload()
    timed = Timed(CASES[case], "fast", workload)
    benchmark.pedantic(timed.work, setup=timed.warm_up, rounds=rounds)
    benchmark.extra_info["psnr"] = timed.psnr()
    assert math.isfinite(benchmark.extra_info["psnr"])
