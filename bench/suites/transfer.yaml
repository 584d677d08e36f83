title: "AdaptNet's Table 8 and supplementary Table 5: from photographs to MRI, and back"
masks: [radial, gaussian]
ratios: [0.2, 0.25, 0.3333333333333333]
backbones: [natural_noisy, brain_noisy]
methods:
  - pretrained
  - {name: adaptnet, label: AdaptNet (paper), options: {variant: paper}}
  - {name: adaptnet, label: AdaptNet (tuned)}
parts:
  to_mri:
    datasets: [brain]
    quick: {datasets: [sample]}
  to_photos:
    datasets: [bsd]
    samples: 20
    backbones: [brain_noisy, natural_noisy]
    quick: {datasets: [sample_photos], samples: 1}
tables:
  table8:
    caption: Laid out as AdaptNet's Table 8, on transfer from photographs to MRI.
    parts: [to_mri]
    rows: [label, backbone]
    columns: [sampling, level]
    ssim: false
  supplement5:
    caption: Laid out as AdaptNet's supplementary Table 5, on transfer from MRI to photographs.
    parts: [to_photos]
    rows: [backbone, label]
    columns: [sampling, level]
    ssim: false
quick:
  samples: 1
  size: [96, 80]
  step_limit: 10
reference:
  samples: 6
  masks: [gaussian]
  ratios: [0.25]
  parts:
    to_mri: {tuned: to_mri}
    to_photos: {samples: 6, backbones: [brain_noisy], tuned: to_photos}
  figures: []
