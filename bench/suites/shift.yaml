title: Adaptation under a change of anatomy, contrast, mask and noise level
datasets: [brain]
methods:
  - pretrained
  - ddssl
  - metacs
  - ttt
  - zs_ssl
  - full_tuning
  - bias_tuning
  - gain_tuning
  - &adaptnet {name: adaptnet, label: AdaptNet (tuned)}
parts:
  none:
  photos: {backbones: [natural_noisy]}
  mask: {masks: [uniform], ratios: [0.125]}
  less_noise: {noise: [0.03]}
  more_noise: {noise: [0.2]}
  dose:
    physics: ct
    datasets: [ct100]
    noise: [1e6]
    backbones: [ct]
    methods: [pretrained, ddssl, full_tuning, bias_tuning, gain_tuning, *adaptnet]
    quick: {datasets: [sample_ct], size: [64, 64]}
tables:
  shift: {caption: One setting of each method for all shifts., rows: [dataset, backbone, sampling, level, noise], ssim: false}
full:
  parts:
    ixi: {datasets: [ixi]}
    knee: {datasets: [knee]}
quick:
  datasets: [sample]
  samples: 1
  size: [96, 80]
  step_limit: 10
  training: {dataset: sample_photos, size: [64, 64], steps: 20, batch: 1}
