# The cases of `python -m bench check`: every method, at its defaults unless those are too slow to show in 20 steps.
# Each has a shift (less noise than in training, or a prior from photographs), so adapting moves PSNR well beyond the
# tolerance.
title: PSNR regression
device: cpu
precision: fp32
datasets: [sample]
samples: 1
size: [64, 56]
steps: 20
figures: []
parts:
  mri:
    noise: [0.02]
    methods:
      - zero_filled
      - pretrained
      - adaptnet
      - {name: adaptnet, options: {variant: paper}}
      - full_tuning
      - bias_tuning
      - gain_tuning
      - ddssl
      - metacs
      - auto
  released:
    noise: [0.02]
    methods: [{name: adaptnet, options: {variant: released}}]
    method: {adaptnet: {lr: 1e-2}}
  comparison:
    noise: [0.02]
    size: [40, 36]
    training: {dataset: sample_photos, patch: 24, steps: 10, batch: 1, lr: 1e-3}
    method: {zs_ssl: {lr: 3e-5}}  # at its source's rate, rounding errors grow to half a decibel
    methods:
      - sparse_mri
      - bnn
      - asgld
      - ttt
      - zs_ssl
      - {name: rei, label: REI, options: {training: {shape: {widths: [8, 16]}}}}
      - {name: admm_net, label: ADMMNet, options: {training: {shape: {width: 8}}}}
      - {name: fista_net, label: FISTANet, options: {training: {shape: {width: 8}}}}
      - {name: gan, label: GAN, options: {training: {shape: {width: 8, depth: 3}}}}
      - {name: restormer, label: Restormer, options: {training: {shape: {width: 8, blocks: [1, 1, 1, 1], refinement: 1}}}}
      - {name: score_mri, label: Score-MRI, options: {training: {shape: {widths: [8, 8, 8, 8], blocks: 1, sigma_max: 2}}}}
  ct:
    physics: ct
    datasets: [sample_ct]
    size: [48, 48]
    views: [24]
    noise: [1e6]
    backbones: [ct]
    methods: [fbp, pretrained, adaptnet, auto]
  pnp:
    masks: [radial]
    ratios: [0.5]
    noise: [0]
    methods:
      - pnp
      - {name: pnp, weights: prior_brain, options: {consistent: true}}
      - pnp_ttt
    method: {pnp_ttt: {lr: 1e-4}}
