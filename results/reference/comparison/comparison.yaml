# Every comparison method at a budget of a minute or two on one CPU core. The budgets were set on validation images.
title: The comparison methods at small budgets
datasets: [brain]
samples: 4
methods:
  - zero_filled
  - sparse_mri
  - {name: rei, label: REI, options: {training: {shape: {widths: [16, 32, 64]}, steps: 6000, lr: 1e-3}}}
  - {name: bnn, label: BNN, options: {steps: 1500, lr: 1e-3}}
  - {name: asgld, label: ASGLD, options: {steps: 1500}}
  - name: score_mri
    label: Score-MRI
    options:
      {steps: 50, draws: 4, training: {shape: {widths: [16, 32, 48, 64], blocks: 1, sigma_max: 2}, steps: 6000, lr: 1e-3}}
  - {name: gan, label: GAN, options: {training: {shape: {width: 32, depth: 5}, steps: 1000, lr: 1e-3}}}
  - {name: admm_net, label: ADMMNet, options: {training: {shape: {width: 16}, steps: 1500, lr: 3e-3}}}
  - {name: fista_net, label: FISTANet, options: {training: {steps: 400, lr: 1e-3}}}
  - name: restormer
    label: Restormer
    options: {training: {shape: {width: 16, blocks: [1, 1, 1, 1], refinement: 1}, steps: 700, lr: 2e-3}}
  - pretrained
  - ttt
  - {name: zs_ssl, label: ZS-SSL, options: {steps: 100}}
training: {patch: 64, batch: 1}
tables:
  comparison: {caption: The comparison methods at small budgets., rows: [label], columns: [sampling, level], extras: [gain, seconds]}
figures: []
