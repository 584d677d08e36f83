"""Reconstruct raw k-space. The file is simulated here (8 coils, smooth phase, 4x), so that the gain can be measured."""

import numpy as np
import sigpy
import sigpy.mri
from skimage.metrics import peak_signal_noise_ratio

import bench
from bench.data.datasets import open_dataset

scans, size, rng = open_dataset("sample"), (128, 128), np.random.default_rng(0)
truth = 3e-4 * scans.image(scans.samples("test")[0], size)
down, across = np.meshgrid(*(np.linspace(-1, 1, n) for n in size), indexing="ij")
phase = np.exp(1j * (1.5 * across + down**2 + 0.5))
kspace = sigpy.fft(sigpy.mri.birdcage_maps((8, *size)) * truth * phase, axes=(1, 2))
kspace += 3e-6 * (rng.normal(size=kspace.shape) + 1j * rng.normal(size=kspace.shape))
np.save("kspace.npy", kspace * bench.make_mask("poisson", size, 0.25).numpy())

# The same as: python -m bench reconstruct kspace.npy --out image.nii.gz axes=chw steps=30
(image,) = bench.reconstruct("kspace.npy", "image.nii.gz", axes="chw", steps=30)

zero_filled = sigpy.rss(sigpy.ifft(np.load("kspace.npy"), axes=(1, 2)))
before, after = (
    peak_signal_noise_ratio(truth, x.astype("float32"), data_range=truth.max()) for x in (zero_filled, image)
)
print(f"zero-filled {before:.2f} dB, reconstructed {after:.2f} dB, gain {after - before:.2f}")
