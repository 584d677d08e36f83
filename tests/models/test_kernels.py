"""The fused stack against plain PyTorch, one image at a time."""

import pytest
import torch
import torch.nn.functional as F

from bench.kernels.layer import Layer
from bench.kernels.stock import run_stock

CHAINS = {
    "stage": ([1, 8, 8, 8, 8, 1], (1, 2)),
    "denoiser": ([1, 8, 8, 8, 1], (0, 1, 2)),
    "block": ([1, 1, 1], ()),
}
DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)]


def plain(x, layers):
    outputs = []
    for index, image in enumerate(x.split(1)):
        for weight, bias, gain, relu in layers:
            image = F.conv2d(image, weight[index % len(weight)], bias[index % len(bias)], padding=1)
            image = image * gain[index % len(gain)][:, None, None]
            image = image.relu() if relu else image
        outputs.append(image)
    return torch.cat(outputs)


def example(chain, own, images, dtype, device="cpu"):
    """``own`` names the tensors that each image has to itself; those, or else all, get gradients."""
    generator, (widths, relu) = torch.Generator().manual_seed(0), CHAINS[chain]

    def tensor(name, scale, offset, *shape):
        values = offset + scale * torch.randn(images if name in own else 1, *shape, generator=generator)
        return values.to(device, dtype).requires_grad_(name in own or not own)

    layers = [
        Layer(tensor("weight", 0.2, 0, b, a, 3, 3), tensor("bias", 0.1, 0, b), tensor("gain", 0.1, 1, b), i in relu)
        for i, (a, b) in enumerate(zip(widths, widths[1:], strict=False))  # noqa: RUF007
    ]
    x = torch.randn(images, 1, 13, 10, generator=generator).to(device, dtype).requires_grad_()
    return x, layers, [x, *(t for layer in layers for t in layer[:3] if t.requires_grad)]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("chain", CHAINS)
@pytest.mark.parametrize("own", [(), ("weight", "bias"), ("bias",), ("gain",)])
@pytest.mark.parametrize("images", [1, 3, 10])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_values_and_gradients_match_up_to_the_border(device, chain, own, images, dtype):
    x, layers, inputs = example(chain, own, images, dtype, device)
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        ours, theirs = run_stock(x, layers, dtype), plain(x, layers)
        got, expected = ([out, *torch.autograd.grad(out.square().sum(), inputs)] for out in (ours, theirs))
    for a, b in zip(got, expected, strict=True):
        assert (a - b).norm() <= 100 * torch.finfo(dtype).eps * b.norm()


@pytest.mark.parametrize("own", [("weight", "bias"), ("gain",)])
def test_bf16_gradients_point_the_same_way(own):
    if not torch.cpu._is_avx512_bf16_supported():
        pytest.skip("no bf16 in this CPU")
    x, layers, inputs = example("stage", own, 2, torch.float32)
    outputs = run_stock(x, layers, torch.bfloat16), plain(x, layers)
    for a, b in zip(*(torch.autograd.grad(out.square().sum(), inputs) for out in outputs), strict=True):
        assert (a - b).norm() < 0.1 * b.norm()
