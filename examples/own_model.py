"""Adapt a network and a physics of your own: a deepinv unfolded network, trained on one blur and tested on another."""

import deepinv
import skimage.data
import torch

import bench

torch.manual_seed(0)


def blur(width, noise):
    kernel = deepinv.physics.functional.gaussian_blur(sigma=(width, width))
    return deepinv.physics.Blur(kernel, padding="circular", noise_model=deepinv.physics.GaussianNoise(noise))


def psnr(image, truth):
    return -10 * float((image.detach().clamp(0, 1) - truth).square().mean().log10())


denoiser = deepinv.models.DnCNN(1, 1, depth=3, nf=16, pretrained=None)
prior, fidelity = deepinv.optim.PnP(denoiser), deepinv.optim.L2()
model = deepinv.optim.PGD(fidelity, prior, stepsize=1.0, max_iter=3, unfold=True, trainable_params=["stepsize"])

photo = torch.tensor(skimage.data.coins() / 255).float()[None, None, 20:116, 20:116]
physics, optimiser = blur(1.5, 0.01), torch.optim.Adam(model.parameters(), 3e-3)
for _ in range(100):
    optimiser.zero_grad()
    (model(physics(photo), physics) - photo).square().mean().backward()
    optimiser.step()

x, physics = torch.tensor(skimage.data.camera() / 255).float()[None, None, 80:176, 180:276], blur(1.0, 0.05)
y = physics(x)
print(f"frozen {psnr(model(y, physics), x):.2f}")
for name, options in [
    ("full_tuning", {"lr": 1e-3}),
    ("bias_tuning", {"lr": 1e-2}),
    ("gain_tuning", {"lr": 1e-2}),
    ("ddssl", {"lr": 1e-3}),
    ("adaptnet", {"lr": 1e-2, "attach": ["prior.0.denoiser"]}),  # a name from model.named_modules()
]:
    result = bench.get_method(name, steps=40, **options).adapt(model, y, physics)
    print(f"{name} {psnr(result.image, x):.2f}")
