title: "AdaptNet's supplementary Tables 1, 2 and 3: trained on one mask, tested on another"
datasets: [brain]
methods: [pretrained, {name: adaptnet, label: AdaptNet (tuned)}]
# From scratch, since every shipped MRI backbone has seen both families.
models:
  gaussian_1/5: {masks: [gaussian], ratios: [0.2]}
  gaussian_1/4: {masks: [gaussian], ratios: [0.25]}
  gaussian_1/3: {masks: [gaussian], ratios: [0.3333333333333333]}
  radial_1/5: {masks: [radial], ratios: [0.2]}
  radial_1/4: {masks: [radial], ratios: [0.25]}
  radial_1/3: {masks: [radial], ratios: [0.3333333333333333]}
parts:
  gaussian: {masks: [gaussian], ratios: [0.2, 0.3333333333333333], backbones: [gaussian_1/5, gaussian_1/3]}
  radial: {masks: [radial], ratios: [0.2, 0.3333333333333333], backbones: [radial_1/5, radial_1/3]}
  families: {masks: [gaussian, radial], ratios: [0.25], backbones: [gaussian_1/4, radial_1/4]}
tables:
  supplement1: &across
    caption: Laid out as AdaptNet's supplementary Table 1.
    parts: [gaussian]
    rows: [backbone]
    columns: [sampling, level, label]
    ssim: false
  supplement2: {<<: *across, caption: Laid out as AdaptNet's supplementary Table 2., parts: [radial]}
  supplement3: {<<: *across, caption: Laid out as AdaptNet's supplementary Table 3., parts: [families]}
quick:
  datasets: [sample]
  samples: 1
  size: [96, 80]
  step_limit: 10
  training: {dataset: sample_photos, patch: 48, steps: 150, batch: 1, lr: 6e-4}
reference:
  only: [families]
  samples: 6
  tuned: cross_mask
  training: {steps: 1000}
  figures: []
