title: "Where AdaptNet's published gain comes from"
datasets: [brain]
protocols: [single, redrawn]
methods:
  - pretrained
  - {name: adaptnet, label: AdaptNet (paper), options: {variant: paper}}
  - {name: adaptnet, label: AdaptNet (released), options: {variant: released}}
  - {name: adaptnet, label: AdaptNet (tuned)}
parts:
  variants:
  tuning: {methods: &tuning [pretrained, full_tuning, bias_tuning, gain_tuning]}
full:
  parts:
    variants_on_release: &release
      backbones: [adaptnet_release]
      masks: ["adaptnet_release:mask2r0.25"]
      noise_model: real
    tuning_on_release: {<<: *release, methods: *tuning}
quick:
  datasets: [sample]
  samples: 1
  size: [96, 80]
  step_limit: 10
