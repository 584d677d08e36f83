title: Measured k-space, undersampled afterwards and scored against the full scan
kspace: measured
datasets: [builtin:raw]
masks: [equispaced, random_lines]
ratios: [0.25]
backbones: [general]
methods:
  - zero_filled
  - sparse_mri
  - bart
  - pretrained
  - ddssl
  - ttt
  - zs_ssl
  - full_tuning
  - bias_tuning
  - gain_tuning
  - adaptnet
  - auto
method:
  ddssl: {own_weights: false}  # it adapts the same backbone as the others
tables:
  raw: {caption: Measured k-space., convention: body}
  raw_fastmri: {caption: Measured k-space., convention: fastmri}
quick:
  datasets: [sample_raw]
  samples: 2
  step_limit: 10
  method: {sparse_mri: {steps: 200}}
reference:
  methods:  # the first is the one that raw_gains takes gains over
    - {name: bart, options: {candidates: true}, label: BART, oracle: true}
    - {name: bart, options: {candidates: true, keep_samples: true}, label: BART + samples, oracle: true}
    - zero_filled
    - sparse_mri
    - pretrained
    - auto
  parts:
    multi_coil: {scans: multi_coil, masks: [lines_4, points_6]}
    single_coil: {scans: single_coil, masks: [points_3]}
  tables:
    raw:
      caption: Measured k-space, a scan in each row.
      rows: [subject, sampling]
    raw_gains:
      caption: Measured k-space, a scan in each column.
      convention: body
      rows: [label]
      columns: [subject, sampling]
      ssim: false
      extras: [gain]
    raw_fastmri: null
  figures: []
