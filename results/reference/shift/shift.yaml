# The suite `shift` at a size that a CPU can run, with the four tuned rivals, each also averaged over the flips.
defaults: [shift]
samples: 5
size: [64, 56]
methods: &methods
  - pretrained
  - {name: pretrained, label: Pre-trained + flips, options: {flips: true}}
  - {name: pretrained, label: Matched, weights: matched}
  - full_tuning
  - bias_tuning
  - gain_tuning
  - {name: adaptnet, label: AdaptNet (tuned)}
  - {name: full_tuning, label: Full tuning + flips, options: {flips: true}}
  - {name: bias_tuning, label: Bias tuning + flips, options: {flips: true}}
  - {name: gain_tuning, label: Gain tuning + flips, options: {flips: true}}
  - {name: adaptnet, label: AdaptNet (tuned) + flips, options: {flips: true}}
  - auto
models:
  matched: {size: [64, 56], steps: 300, batch: 1}
parts:
  dose: {size: [56, 56], methods: *methods, models: {matched: {size: [56, 56]}}}
figures: [cost]
