title: Adaptation under a change of anatomy, contrast, mask and noise level
datasets: [brain]
methods: [pretrained, full_tuning, bias_tuning, gain_tuning, ddssl, metacs, {name: adaptnet, label: AdaptNet (tuned)}]
parts:
  none:
  knee: {datasets: [knee]}
  less_noise: {noise: [0.03]}
quick:
  datasets: [sample]
  samples: 1
  size: [96, 80]
  step_limit: 10
