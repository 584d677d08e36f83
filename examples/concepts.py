"""Draw the figure of docs/concepts.md from a bundled scan: python examples/concepts.py docs/concepts.png"""

import json
import sys

import torch
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image, PngImagePlugin

import bench
from bench.data.datasets import open_dataset
from bench.metrics import psnr

SIZE, NOISE, STEPS, SCANS = (112, 112), 0.05, 30, 16

scans = open_dataset("sample")
x = torch.from_numpy(scans.image(scans.samples("test")[0], SIZE))[None, None]
physics = bench.MRI(bench.make_mask("gaussian", SIZE, ratio=0.25), sigma=NOISE)
y = physics.measure(x, seed=0)

unseen = physics.project_null(x)
noisier, target = physics.recorrupt(y, bench.Streams([0], "figure"), alpha=1)

model = bench.load_model("brain_noiseless")  # it never saw noise, so this scan is a shift
method = bench.get_method("gain_tuning", steps=STEPS, lr=1e-2, alpha=0.5)
images = {
    "Frozen network, one scan": model(y, physics),
    "Adapted network, one scan": method.adapt(model, y, physics).image,
    f"Frozen, mean of {SCANS} scans": sum(model(physics.measure(x, seed), physics) for seed in range(SCANS)) / SCANS,
}
scores = {title: round(psnr(image[0, 0].numpy(), x[0, 0].numpy()), 1) for title, image in images.items()}

panels = {
    "Clean image x": x,
    "Its range part: measured": x - unseen,
    "Its null-space part: not measured": 0.5 + 2 * unseen,  # grey is zero
    "The scan y, zero-filled": physics.start(y),
    "Input: y + e": physics.start(noisier),
    "Target: y - e": physics.start(target),
} | {f"{title}: {scores[title]} dB": image for title, image in images.items()}

figure = Figure((7.8, 8.4), dpi=90, layout="constrained")
for axes, (title, image) in zip(figure.subplots(3, 3).flat, panels.items(), strict=True):
    axes.imshow(image[0, 0].numpy(), cmap="gray", vmin=0, vmax=1, interpolation="nearest")
    axes.set_title(title, fontsize=9.5)
    axes.set_axis_off()

pixels, size = FigureCanvasAgg(figure).print_to_buffer()
record = PngImagePlugin.PngInfo()  # a test compares these scores with the committed figure's
record.add_text("psnr", json.dumps(scores))
Image.frombytes("RGBA", size, pixels).convert("L").save(sys.argv[1], pnginfo=record, optimize=True)
print(scores)
