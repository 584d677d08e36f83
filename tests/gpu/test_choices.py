"""The choice of a device, and of the kernels on it."""

import pytest
import torch

import bench
from bench import devices
from bench.kernels.choice import Workload, fastest_right
from bench.kernels.stock import run_stock


def wrong_at_the_border(x, layers, dtype):
    return run_stock(x, layers, dtype) * (torch.arange(x.shape[3]) > 0)


def wrong_gradient(x, layers, dtype):
    return run_stock(x, [layer._replace(bias=2 * layer.bias - layer.bias.detach()) for layer in layers], dtype)


def not_finite(x, layers, dtype):
    return run_stock(x, layers, dtype) * torch.nan


def no_compiler(x, layers, dtype):
    raise RuntimeError("Failed to find C compiler")


def right(x, layers, dtype):
    return run_stock(x, layers, dtype)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("rival", [right, wrong_at_the_border, wrong_gradient, not_finite, no_compiler])
def test_faster_kernels_are_chosen_only_if_they_are_right(rival, dtype):
    shapes = [(1, 8, 1, 3, 3), (2, 8), None, (1, 1, 8, 3, 3), (2, 1), None]
    parameters = tuple(shape and (torch.Size(shape), True) for shape in shapes)
    x, layers = Workload(torch.Size([2, 1, 9, 11]), parameters, (True, False), dtype, torch.device("cpu")).example()

    def choose(rivals_seconds):
        times = iter([1, rivals_seconds])
        return fastest_right({"stock": run_stock, "rival": rival}, x, layers, dtype, lambda work: next(times))

    assert choose(0.5) == ("rival" if rival is right else "stock")
    assert choose(2) == "stock"


@pytest.fixture
def machine(monkeypatch):
    """``machine(*capabilities)``: these cards, under a PyTorch that was built for sm_75 and newer."""

    def install(*capabilities):
        monkeypatch.setattr(torch.cuda, "is_available", lambda: bool(capabilities))
        monkeypatch.setattr(torch.cuda, "device_count", lambda: len(capabilities))
        monkeypatch.setattr(torch.cuda, "get_device_capability", capabilities.__getitem__)
        monkeypatch.setattr(torch.cuda, "get_device_name", lambda index: "Tesla V100")
        monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: ["sm_75", "sm_90a", "sm_120", "compute_120"])
        monkeypatch.setattr(devices.shutil, "which", lambda name: f"/usr/bin/{name}")
        monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
        devices._say_once.cache_clear()

    return install


def test_a_card_that_cannot_run_a_kernel_is_never_chosen(machine, capsys):
    machine((7, 0), (8, 6))
    assert devices.choose_device() == torch.device("cuda:1")
    machine((7, 0))
    assert devices.choose_device() == torch.device("cpu")
    assert "no kernels for the Tesla V100" in capsys.readouterr().err
    with pytest.raises(bench.UsageError, match="no kernels for the Tesla V100"):
        devices.choose_device("cuda")


@pytest.mark.parametrize(("cuda", "said"), [("13.0", "driver supports CUDA 13.0"), (None, "built without CUDA")])
def test_falling_back_to_the_cpu_is_announced_once(machine, monkeypatch, capsys, cuda, said):
    machine()
    monkeypatch.setattr(torch.version, "cuda", cuda)
    assert devices.choose_device() == devices.choose_device() == torch.device("cpu")
    assert capsys.readouterr().err.count(said) == 1
