title: "AdaptNet's Table 1: noisy brain MRI"
datasets: [brain]
masks: [gaussian, radial]
ratios: [0.3333333333333333, 0.25, 0.2]
noise: [0.1]
backbones: [brain_noisy]
methods:
  - zero_filled
  - sparse_mri
  - rei
  - bnn
  - asgld
  - gan
  - admm_net
  - restormer
  - pretrained
  - ddssl
  - metacs
  - {name: adaptnet, label: AdaptNet (paper), options: {variant: paper}}
  - {name: adaptnet, label: AdaptNet (tuned)}
  - auto
tables:
  table1: {caption: Laid out as AdaptNet's Table 1.}
quick:
  datasets: [sample]
  samples: 2
  size: [96, 80]
  step_limit: 10
  method: {sparse_mri: {steps: 200}}
  leave_out: [rei, bnn, asgld, score_mri, gan, admm_net, restormer]
  training: {dataset: sample_photos, size: [64, 64], steps: 20, batch: 1}
full:  # as in the paper's table, these two adapt the same backbone as AdaptNet
  method: {ddssl: {own_weights: false}, metacs: {own_weights: false}}
reference:
  samples: 6
  tuned: brain
  leave_out: [rei, bnn, asgld, score_mri, gan, admm_net, restormer]
  figures: []
