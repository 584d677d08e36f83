"""Reconstruct raw k-space. The file is simulated here (8 coils, smooth phase, 4x), so that the gain can be measured."""

import numpy as np
from skimage.metrics import peak_signal_noise_ratio

import bench
from bench.data.datasets import open_dataset
from bench.data.simulated import simulated_kspace
from bench.data.spectra import root_sum_of_squares

scans, size, scale = open_dataset("sample"), (128, 128), 3e-4
clean = scans.image(scans.samples("test")[0], size)
truth, kspace = scale * clean, scale * simulated_kspace(clean[None], coils=8)[0]
np.save("kspace.npy", kspace * bench.make_mask("poisson", size, 0.25).numpy())

# The same as: python -m bench reconstruct kspace.npy --out image.nii.gz axes=chw steps=30
(image,) = bench.reconstruct("kspace.npy", "image.nii.gz", axes="chw", steps=30)

zero_filled = root_sum_of_squares(np.load("kspace.npy"))
before, after = (
    peak_signal_noise_ratio(truth, x.astype("float32"), data_range=truth.max()) for x in (zero_filled, image)
)
print(f"zero-filled {before:.2f} dB, reconstructed {after:.2f} dB, gain {after - before:.2f}")
