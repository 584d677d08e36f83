# A suite of your own: python -m bench run --suite examples/my_suite.yaml
title: Less noise than in training.
datasets: [sample]
samples: 2
size: [64, 64]
masks: [gaussian]
ratios: [0.25]
noise: [0.1, 0.03]
steps: 10
plugins: [examples/my_method.py]
methods:
  - pretrained
  - bias_tuning
  - {name: late_tuning, label: Ours, options: {lr: 3e-4}}
