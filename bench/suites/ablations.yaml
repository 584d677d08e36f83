title: "AdaptNet's Tables 5, 6 and 7: the blocks' depth, the null loss and the training set's size"
datasets: [brain]
masks: [radial, gaussian]
ratios: [0.2, 0.25, 0.3333333333333333]
methods: [pretrained, full_tuning, {name: adaptnet, label: AdaptNet (tuned)}]
models:
  quarter: {fraction: 0.25}
  half: {fraction: 0.5}
  whole: {fraction: 1}
parts:
  depth:
    methods:
      - pretrained
      - {name: adaptnet, label: AdaptNet-3, options: {layers: 3}}
      - {name: adaptnet, label: AdaptNet-2, options: {layers: 2}}
      - {name: adaptnet, label: AdaptNet-1, options: {layers: 1}}
  null_loss:
    methods:
      - {name: adaptnet, label: Without the null loss, options: {null_weight: 0}}
      - {name: adaptnet, label: With the null loss, options: {null_weight: 0.1}}
  brain_size:
    ratios: [0.25]
    backbones: [quarter, half, whole]
  knee_size:
    datasets: [knee]
    masks: [poisson]
    ratios: [0.25]
    backbones: [knee_quarter, knee_half, knee_whole]
    models:
      knee_quarter: {dataset: knee, masks: [poisson], ratios: [0.25], fraction: 0.25}
      knee_half: {dataset: knee, masks: [poisson], ratios: [0.25], fraction: 0.5}
      knee_whole: {dataset: knee, masks: [poisson], ratios: [0.25], fraction: 1}
    quick:
      datasets: [sample]
      backbones: [quarter, half, whole]
tables:
  table5:
    caption: Laid out as AdaptNet's Table 5, on the convolutions in a block.
    parts: [depth]
    rows: [label]
    columns: [sampling, level]
    ssim: false
    extras: [parameters]
  table6:
    caption: Laid out as AdaptNet's Table 6, on the null loss.
    parts: [null_loss]
    rows: [label]
    columns: [sampling, level]
    ssim: false
  table7:
    caption: Laid out as AdaptNet's Table 7, on the size of the training set.
    parts: [knee_size, brain_size]
    rows: [label]
    columns: [dataset, sampling, backbone]
    ssim: false
quick:
  datasets: [sample]
  samples: 1
  size: [96, 80]
  step_limit: 10
  training: {dataset: sample_photos, patch: 48, steps: 150, batch: 1, lr: 6e-4}
reference:
  only: [depth, null_loss, brain_size]
  samples: 6
  masks: [gaussian]
  ratios: [0.25]
  methods: [pretrained, {name: adaptnet, label: AdaptNet (tuned)}]
  tuned: brain
  training: {steps: 1000}
  figures: []
