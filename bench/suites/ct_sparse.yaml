title: "AdaptNet's Table 3: sparse-view CT at four doses"
physics: ct
datasets: [ct100]
views: [50]
noise: [1e5, 5e4, 1e4, 5e3]
backbones: [ct]
budgets: {adaptnet: 100, ddssl: 100}  # the paper's steps for CT
methods:
  - fbp
  - rei
  - bnn
  - asgld
  - gan
  - restormer
  - fista_net
  - pretrained
  - ddssl
  - {name: adaptnet, label: AdaptNet (paper), options: {variant: paper}}
  - {name: adaptnet, label: AdaptNet (tuned)}
tables:
  table3: {caption: Laid out as AdaptNet's Table 3.}
full:
  method: {ddssl: {own_weights: false}}  # it adapts the same backbone as AdaptNet
  tables:
    table3: {published: [FBP]}
quick:
  datasets: [sample_ct]
  size: [96, 96]
  step_limit: 10
  leave_out: [rei, bnn, asgld, gan, restormer, fista_net]
  training: {dataset: sample_photos, size: [64, 64], steps: 20, batch: 1}
reference:
  samples: 8
  noise: [1e5, 1e4]
  tuned: ct
  leave_out: [rei, bnn, asgld, gan, restormer, fista_net]
  figures: []
