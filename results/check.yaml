# The cases of `python -m bench check`. Each has a shift (less noise than in training, or a prior from photographs), and
# rates at which a few steps move PSNR well beyond the tolerance.
title: PSNR regression
device: cpu
precision: fp32
datasets: [sample]
samples: 1
size: [48, 40]
steps: 6
figures: []
parts:
  mri:
    noise: [0.03]
    methods:
      - zero_filled
      - pretrained
      - {name: adaptnet, options: {draws: 4}}
      - {name: adaptnet, options: {variant: paper}}
      - {name: adaptnet, options: {variant: released}}
      - {name: full_tuning, options: {draws: 4}}
      - {name: bias_tuning, options: {draws: 4}}
      - {name: gain_tuning, options: {draws: 4, lr: 3e-3}}
      - ddssl
      - {name: metacs, options: {draws: 4, lr: 1e-3}}
  ct:
    physics: ct
    datasets: [sample_ct]
    size: [40, 40]
    views: [20]
    noise: [1e5]
    methods:
      - fbp
      - {name: pretrained, weights: ct}
      - {name: adaptnet, options: {draws: 4}}
  pnp:
    masks: [radial]
    ratios: [0.4]
    noise: [0]
    methods:
      - pnp
      - {name: pnp, weights: prior_brain, options: {consistent: true}}
      - {name: pnp_ttt, options: {lr: 0.03}}
