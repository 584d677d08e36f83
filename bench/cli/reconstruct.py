from argparse import Namespace

from bench.reconstruction.output import preview_path
from bench.reconstruction.reconstruct import reconstruct
from bench.reconstruction.request import Request
from bench.settings import validated
from bench.yaml_files import parse_overrides


def main(arguments: Namespace) -> int:
    request = validated(Request, parse_overrides(arguments.keys), "reconstruct")
    reconstruct(arguments.input, arguments.out, **dict(request))
    print(f"wrote {arguments.out} and {preview_path(arguments.out)}")
    return 0
