"""The cases of `python -m bench speed` under pytest-benchmark, to compare commits: see docs/performance.md."""

import math

import pytest

from bench.speed.cases import CASES, Timed, Workload


@pytest.mark.parametrize("case", CASES)
def test_fast_engine(benchmark, case):
    timed = Timed(CASES[case], "fast", Workload())
    benchmark.pedantic(timed.work, setup=timed.warm_up, rounds=3)
    benchmark.extra_info["psnr"] = timed.psnr()
    assert math.isfinite(benchmark.extra_info["psnr"])
