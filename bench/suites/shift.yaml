title: Adaptation under a change of anatomy, contrast, mask and noise level
datasets: [brain]
methods:
  - pretrained
  - &flips {name: pretrained, label: Pre-trained + flips, options: {flips: true}}
  - &matched {name: pretrained, label: Matched, weights: matched}
  - ddssl
  - metacs
  - ttt
  - zs_ssl
  - full_tuning
  - bias_tuning
  - gain_tuning
  - &adaptnet {name: adaptnet, label: AdaptNet (tuned)}
  - auto
# What clean images of the new kind would buy: the backbone trained further on each part's own data, mask and noise.
models:
  matched: {start: brain_noisy, masks: [gaussian], ratios: [0.25], steps: 1000, lr: 2e-4}
parts:
  none:
  photos: {backbones: [natural_noisy]}
  mask: {masks: [uniform], ratios: [0.125], models: {matched: {masks: [uniform], ratios: [0.125]}}}
  less_noise: {noise: [0.03], models: {matched: {noise: [0.03]}}}
  more_noise: {noise: [0.2], models: {matched: {noise: [0.2]}}}
  dose:
    physics: ct
    datasets: [ct100]
    noise: [1e6]
    backbones: [ct]
    models: {matched: {start: ct, physics: ct, dataset: ct100, noise: [1e6]}}
    methods: [pretrained, *flips, *matched, ddssl, full_tuning, bias_tuning, gain_tuning, *adaptnet, auto]
    quick: {datasets: [sample_ct], size: [64, 64]}
tables:
  shift:
    caption: One setting of each method for all shifts. Matched has trained on clean images of each, and is not ranked.
    rows: [dataset, backbone, sampling, level, noise]
    ssim: false
    summary: true
    matched: Matched
figures: [cost, curves, panel]
full:
  parts:
    ixi: {datasets: [ixi], models: {matched: {dataset: ixi}}}
    knee: {datasets: [knee], models: {matched: {dataset: knee}}}
quick:
  datasets: [sample]
  samples: 1
  size: [96, 80]
  step_limit: 10
  training: {dataset: sample_photos, size: [64, 64], steps: 20, batch: 1}
reference:
  samples: 4
  methods: &rivals [pretrained, *flips, full_tuning, bias_tuning, gain_tuning, *adaptnet, auto]
  parts:
    dose: {methods: *rivals}
  tables:
    shift: {caption: One setting of each method for all shifts., matched: null}
  figures: []
