"""The Triton kernels against plain PyTorch: in Triton's interpreter, compiled ahead of time, and on a GPU."""

import itertools
import json
import os
import subprocess
import sys

import pytest
import torch
import torch.nn.functional as F

from bench.devices import without_tf32
from bench.kernels.layer import Layer, tensors_of
from bench.kernels.stock import run_stock

triton = pytest.importorskip("triton")
KERNELS = ("widen", "slide", "correlate_wide", "correlate_thin", "filter_plane")
# Which tensors each image has to itself, and which of them get gradients.
ROLES = {
    "frozen": ((), ()),
    "training": ((), ("weight", "bias")),
    "weights": (("weight", "bias"), ("weight", "bias")),
    "biases": (("bias",), ("bias",)),
    "gains": (("gain",), ("gain",)),
    "everything": (("weight", "bias", "gain"), ("weight", "bias", "gain")),
}


def example(role, widths, size, images, device="cpu"):
    (own, moving), generator = ROLES[role], torch.Generator().manual_seed(0)

    def tensor(name, scale, offset, *shape):
        values = offset + scale * torch.randn(images if name in own else 1, *shape, generator=generator)
        return values.to(device).requires_grad_(name in moving)

    def layer(index, a, b):
        weight = tensor("weight", (2 / 9 / a) ** 0.5, 0, b, a, 3, 3)
        if b == 1:
            return Layer(weight, None, None, False)
        gain = tensor("gain", 0.2, 1, b) if "gain" in own else None
        return Layer(weight, tensor("bias", 0.3, 0, b), gain, relu=index != 2)

    layers = [layer(index, *pair) for index, pair in enumerate(itertools.pairwise(widths))]
    return torch.randn(images, 1, *size, generator=generator).to(device).requires_grad_(), layers


def plain(x, layers, dtype):
    outputs = []
    for index, image in enumerate(x.split(1)):
        for weight, bias, gain, relu in layers:
            image = F.conv2d(image, weight[index % len(weight)], padding=1)
            image = image if bias is None else image + bias[index % len(bias), :, None, None]
            image = image if gain is None else image * gain[index % len(gain), :, None, None]
            image = image.relu() if relu else image
        outputs.append(image)
    return torch.cat(outputs)


def worst_error(run, x, layers, dtype):
    inputs = [x, *(t for t in tensors_of(layers) if t is not None and t.requires_grad)]
    outputs = run(x, layers, dtype), plain(x, layers, dtype)
    got, expected = ([out, *torch.autograd.grad(out.square().sum(), inputs)] for out in outputs)
    return torch.stack([(a - b).norm() / b.norm() for a, b in zip(got, expected, strict=True)]).max().item()


def interpreted_errors():
    """The interpreter has no bf16, so the wide layers run in fp32 here."""
    from bench.kernels.triton_stack import run_triton

    chains = {"wide": ([1, 32, 32, 32, 1], (13, 11)), "thin": ([1, 1, 1], (23, 29))}
    return {
        f"{role}, {name}": worst_error(run_triton, *example(role, widths, size, 2), torch.float32)
        for role in ROLES
        for name, (widths, size) in chains.items()
    }


def test_in_the_interpreter_values_and_gradients_match_at_odd_sizes():
    # Triton reads its switch when it is imported, so this takes a process of its own.
    output = subprocess.check_output([sys.executable, __file__], env=os.environ | {"TRITON_INTERPRET": "1"})
    errors = json.loads(output)
    assert len(errors) == 2 * len(ROLES)
    assert {case: error for case, error in errors.items() if not error < 1e-5} == {}


class Recorder:
    """Stands in for a kernel, and keeps the source and the options that each launch would compile."""

    def __init__(self, kernel, launches):
        self.kernel, self.launches = kernel, launches

    def __getitem__(self, grid):
        return self.launch

    def launch(self, *arguments, **keywords):
        options = {name: keywords.pop(name) for name in list(keywords) if name not in self.kernel.arg_names}
        values = dict(zip(self.kernel.arg_names, arguments, strict=False)) | keywords
        constants = {name: value for name, value in values.items() if value is None or name.isupper()}
        types = {torch.float32: "*fp32", torch.bfloat16: "*bf16", torch.int32: "*i32", None: "i32"}
        signature = {
            name: "constexpr" if name in constants else types[getattr(values[name], "dtype", None)]
            for name in self.kernel.arg_names
        }
        aligned = {(i,): [["tt.divisibility", 16]] for i, kind in enumerate(signature.values()) if kind[0] == "*"}
        source = triton.compiler.ASTSource(self.kernel, signature, constants, aligned)
        self.launches[source.hash()] = source, options


def launches_of(role, monkeypatch):
    from bench.kernels import triton_kernels, triton_stack

    launches = {}
    for name in KERNELS:
        monkeypatch.setattr(triton_kernels, name, Recorder(getattr(triton_kernels, name), launches))
    for widths, dtype in ([1, 32, 32, 1], torch.bfloat16), ([1, 1], torch.float32):
        triton_stack.run_triton(*example(role, widths, (5, 7), 2), dtype).sum().backward()
    return list(launches.values())


@pytest.mark.parametrize(("capability", "instruction"), [(80, "mma.sync"), (90, "wgmma")])
def test_they_compile_for_ampere_and_hopper(monkeypatch, tmp_path, capability, instruction):
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    target = triton.backends.compiler.GPUTarget("cuda", capability, 32)
    compiled = [triton.compile(source, target, options) for source, options in launches_of("everything", monkeypatch)]
    assert {kernel.name for kernel in compiled} == set(KERNELS)
    assert max(kernel.metadata.shared for kernel in compiled) <= 99 * 1024  # what the smallest Ampere card has
    assert all(instruction in kernel.asm["ptx"] for kernel in compiled if kernel.name in ("slide", "correlate_wide"))


@pytest.mark.cuda
@pytest.mark.parametrize("role", ROLES)
@pytest.mark.parametrize(("size", "images"), [((7, 9), 1), ((181, 217), 3), ((192, 160), 21)])
def test_on_a_gpu_they_are_as_near_to_fp32_as_the_stock_operators(role, size, images):
    from bench.kernels.triton_stack import run_triton

    wide, thin = (example(role, widths, size, images, "cuda") for widths in ([1, 32, 32, 32, 1], [1, 1, 1]))
    with without_tf32():
        assert worst_error(run_triton, *thin, torch.float32) < 1e-4
        assert worst_error(run_triton, *wide, torch.bfloat16) < 1.5 * worst_error(run_stock, *wide, torch.bfloat16)


if __name__ == "__main__":
    print(json.dumps(interpreted_errors()))
