defaults: [mri_noisy]
title: "AdaptNet's Table 2: noisy knee MRI at 4x and 8x"
datasets: [knee]
masks: [poisson, uniform, gaussian]
ratios: [0.25, 0.125]
backbones: [knee_noisy]
methods:
  - zero_filled
  - sparse_mri
  - rei
  - asgld
  - score_mri
  - admm_net
  - restormer
  - pretrained
  - ddssl
  - metacs
  - {name: adaptnet, label: AdaptNet (paper), options: {variant: paper}}
  - {name: adaptnet, label: AdaptNet (tuned)}
tables:
  table1: null
  table2: {caption: Laid out as AdaptNet's Table 2., rows: [level, sampling]}
quick:
  size: [88, 88]
reference: {samples: 6, masks: [gaussian], tuned: knee}
