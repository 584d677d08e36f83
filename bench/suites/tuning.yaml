title: "AdaptNet's Table 4 and Figures 1 and 4: which parameters to move"
methods:
  - pretrained
  - full_tuning
  - bias_tuning
  - gain_tuning
  - {name: adaptnet, label: AdaptNet (paper), options: {variant: paper}}
  - {name: adaptnet, label: AdaptNet (tuned)}
parts:
  mri:
    datasets: [brain]
    masks: [radial, gaussian]
    ratios: [0.2, 0.25, 0.3333333333333333]
    quick: {datasets: [sample], size: [96, 80]}
  ct:
    physics: ct
    datasets: [ct100]
    noise: [1e4, 1e5]
    backbones: [ct]
    budgets: {full_tuning: 100, bias_tuning: 100, gain_tuning: 100, adaptnet: 100}
    quick: {datasets: [sample_ct], size: [96, 96]}
tables:
  table4:
    caption: Laid out as AdaptNet's Table 4, on which parameters to move.
    rows: [label]
    columns: [sampling, level]
    ssim: false
    extras: [parameters, seconds, gain]
figures: [curves, panel, spectrum]
quick:
  samples: 1
  step_limit: 10
reference:
  only: [mri, ixi]
  methods:
    - pretrained
    - full_tuning
    - bias_tuning
    - gain_tuning
    - {name: adaptnet, label: AdaptNet (paper), options: {variant: paper}}
    - {name: adaptnet, label: AdaptNet (tuned)}
    - {name: adaptnet, label: "AdaptNet (paper), 20 steps", options: {variant: paper, steps: 20}}
    - {name: adaptnet, label: "AdaptNet (tuned), 20 steps", options: {steps: 20}}
  parts:
    mri: {samples: 6, ratios: [0.25], tuned: brain}
    ixi:  # the test slices of brain come from two people, and these from many
      datasets: [ixi]
      samples: 8
      backbones: [ixi_noisy]
      models: {ixi_noisy: {start: brain_noisy, dataset: ixi, steps: 1000, batch: 4, lr: 3e-4}}
      tuned: ixi
  tables:
    table4: {parts: [mri], extras: [parameters, gain]}
    table4_ixi:
      caption: Laid out as AdaptNet's Table 4, on which parameters to move.
      parts: [ixi]
      rows: [label]
      columns: [sampling, level]
      ssim: false
      extras: [parameters, gain]
  figures: [curves]
