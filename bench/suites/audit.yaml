title: "Where AdaptNet's published gain comes from"
datasets: [brain]
protocols: [single, redrawn]
methods:
  - pretrained
  - &paper {name: adaptnet, label: AdaptNet (paper), options: {variant: paper}}
  - &released {name: adaptnet, label: AdaptNet (released), options: {variant: released}}
  - &tuned {name: adaptnet, label: AdaptNet (tuned)}
parts:
  variants:
  tuning: {methods: &tuning [pretrained, *paper, *released, *tuned, full_tuning, bias_tuning, gain_tuning]}
tables:
  variants: {caption: The audit's first comparison., parts: [variants], rows: [backbone], ssim: false}
  tuning: {caption: The audit's second comparison., parts: [tuning], rows: [backbone], ssim: false}
figures: [averaged, curves, panel]
full:  # the authors' checkpoint, with the mask and the noise that it suits
  parts:
    variants_on_release: &release
      backbones: [adaptnet_release]
      masks: ["adaptnet_release:mask2r0.25"]
      noise_model: real
    tuning_on_release: {<<: *release, methods: *tuning}
  tables:
    variants: {parts: [variants, variants_on_release]}
    tuning: {parts: [tuning, tuning_on_release]}
quick:
  datasets: [sample]
  samples: 2
  size: [96, 80]
  step_limit: 10
reference:
  only: [variants, variants_on_release]
  samples: 6
  parts:
    variants: {tuned: brain}
    variants_on_release: {tuned: release}
  tables: {tuning: null}
  figures: [averaged]
