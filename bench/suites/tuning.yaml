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
    caption: One loss, different parameters; the gain is over the first row.
    rows: [label]
    columns: [sampling, level]
    ssim: false
    extras: [parameters, seconds, gain]
figures: [curves, panel, spectrum]
quick:
  samples: 1
  step_limit: 10
