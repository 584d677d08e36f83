title: Measured k-space, undersampled afterwards and scored against the full scan
kspace: measured
datasets: [builtin:raw]
masks: [equispaced, random_lines]
ratios: [0.25]
backbones: []  # pass your own complex network; until then, the methods that need one are left out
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
  methods:
    - zero_filled
    - sparse_mri
    - {name: bart, label: "BART, best setting", options: {candidates: true}, oracle: true}
    - pretrained
    - auto
  parts:
    multi_coil: {scans: multi_coil, masks: [lines_4, points_6]}
    single_coil: {scans: single_coil, masks: [points_3]}
  tables:
    raw:
      caption: >-
        Measured k-space, a scan in each row. BART's steps are its settings: four weights, with one and with two sets of maps.
      rows: [size, sampling]
      summary: true
    raw_fastmri: null
  figures: []
