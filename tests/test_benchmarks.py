import json
import os
import subprocess
import sys

from bench.locations import PACKAGE
from bench.speed.cases import CASES

# These differ from another benchmark in size alone, so a tiny run would only repeat it.
REPEATS = ("adaptnet_one", "adaptnet_320", "adaptnet_odd", "test_tables[100000]", "test_tables[200000]")


def test_every_benchmark_runs_at_a_tiny_size(tmp_path):
    timings = tmp_path / "timings.json"
    options = ["--tiny", f"--benchmark-json={timings}", f"--basetemp={tmp_path / 'work'}", "-p", "no:cacheprovider"]
    options += ["-k", f"not ({' or '.join(REPEATS)})"]
    command = [sys.executable, "-m", "pytest", "benchmarks", *options]
    alone = {name: value for name, value in os.environ.items() if "XDIST" not in name}  # which would switch timing off
    one_thread = alone | {"OMP_NUM_THREADS": "1"}  # at this size, more only wait for each other
    done = subprocess.run(command, cwd=PACKAGE.parent, env=one_thread, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr
    timed = {benchmark["name"] for benchmark in json.loads(timings.read_text())["benchmarks"]}
    engines = {f"test_fast_engine[{case}]" for case in CASES if case not in REPEATS}
    assert engines | {"test_tables[10000]", "test_rerunning_a_finished_suite"} < timed
