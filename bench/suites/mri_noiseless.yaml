defaults: [mri_noisy]
title: "AdaptNet's supplementary Table 4: noiseless brain MRI"
noise: [0]
backbones: [brain_noiseless]
methods:
  - zero_filled
  - sparse_mri
  - rei
  - bnn
  - asgld
  - admm_net
  - restormer
  - pretrained
  - ddssl
  - metacs
  - {name: adaptnet, label: AdaptNet (paper), options: {variant: paper}}
  - {name: adaptnet, label: AdaptNet (tuned)}
tables:
  table1: null
  supplement4: {caption: Laid out as AdaptNet's supplementary Table 4.}
reference:
  samples: 6
  ratios: [0.25]
  tuned: noiseless
  leave_out: [sparse_mri, rei, bnn, asgld, admm_net, restormer, ddssl, metacs]
