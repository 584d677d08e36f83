from argparse import Namespace

from tabulate import tabulate

from bench import regression
from bench.errors import UsageError
from bench.yaml_files import parse_overrides


def main(arguments: Namespace) -> int:
    if arguments.update and arguments.keys:
        raise UsageError("--update takes no key=value: the baseline is that of the defaults")
    measured = regression.measure(**parse_overrides(arguments.keys))
    if arguments.update and measured.psnr.notna().all():
        regression.update(measured)
        print(f"wrote {regression.baseline_path()}")
    cases = regression.compare(measured)
    shown = cases.assign(ok=cases.ok.map({True: "ok", False: "DRIFT"}))
    print(tabulate(shown.to_dict("list"), "keys", floatfmt=".4f"))
    print(f"{cases.ok.sum()} of {len(cases)} cases are within {regression.TOLERANCE} dB of the baseline")
    return int(not cases.ok.all())
