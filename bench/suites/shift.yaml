title: Adaptation under a change of anatomy, contrast, mask and noise level
datasets: [brain]
methods:
  - pretrained
  - &flips {name: pretrained, label: Pre-trained + flips, options: {flips: true}}
  - &matched {name: pretrained, label: Matched, weights: matched}
  - &generalist {name: pretrained, label: Generalist, weights: generalist}
  - ddssl
  - metacs
  - ttt
  - zs_ssl
  - full_tuning
  - bias_tuning
  - gain_tuning
  - &adaptnet {name: adaptnet, label: AdaptNet (tuned)}
  - auto
  - &adapted_generalist {name: auto, label: Generalist + Auto, weights: generalist}
models:
  # What clean images of the new kind would buy: the backbone trained further on each part's own data, mask and noise.
  matched: {start: brain_noisy, masks: [gaussian], ratios: [0.25], steps: 1000, lr: 2e-4}
  # What foresight would buy: the backbone's network, images and budget, with many masks and noise levels, which it is told.
  generalist:
    shape: {told_noise: true}
    masks: [gaussian, radial, uniform, random_lines]
    ratios: [0.125, 0.2, 0.25, 0.3333333333333333]
    noise: [0.02, 0.03, 0.05, 0.1, 0.15, 0.2, 0.25]
parts:
  none:
  photos: &photos {backbones: [natural_noisy], models: {generalist: {dataset: bsd}}}
  mask: &mask {masks: [uniform], ratios: [0.125], models: {matched: {masks: [uniform], ratios: [0.125]}}}
  less_noise: &less_noise {noise: [0.03], models: {matched: {noise: [0.03]}}}
  more_noise: &more_noise {noise: [0.2], models: {matched: {noise: [0.2]}}}
  dose: &dose
    physics: ct
    datasets: [ct100]
    noise: [1e6]
    backbones: [ct]
    models: {matched: {start: ct, physics: ct, dataset: ct100, noise: [1e6]}}
    methods: [pretrained, *flips, *matched, ddssl, full_tuning, bias_tuning, gain_tuning, *adaptnet, auto]
    quick: {datasets: [sample_ct], size: [64, 64]}
tables:
  shift: &table
    caption: One setting of each method for all shifts. Matched has trained on clean images of each, and is not ranked.
    rows: [dataset, backbone, sampling, level, noise]
    ssim: false
    summary: true
    matched: Matched
figures: [cost, curves, panel]
full:
  parts:
    ixi: &ixi {datasets: [ixi], models: {matched: {dataset: ixi}}}
    knee: &knee {datasets: [knee], models: {matched: {dataset: knee}}}
quick:
  datasets: [sample]
  samples: 1
  size: [96, 80]
  step_limit: 10
  training: {dataset: sample_photos, size: [64, 64], steps: 20, batch: 1}
reference:  # every method gets one fit for each setting; three also get a fit for each of four images
  samples: 16
  group_by: dataset
  step_limit: 1000  # which shortens only ZS-SSL
  tuned: shift
  method: {ddssl: {own_weights: false}, metacs: {own_weights: false}}  # all adapt the same backbone
  methods: [pretrained, *flips, *generalist, ddssl, metacs, ttt, zs_ssl, full_tuning, bias_tuning, gain_tuning, *adaptnet, auto, *adapted_generalist]
  parts:
    dose:
      methods: [pretrained, *flips, ddssl, metacs, full_tuning, bias_tuning, gain_tuning, *adaptnet, auto]
    each_none: &each
      samples: 4
      group_by: image
      tuned: shift_each
      methods: [pretrained, full_tuning, *adaptnet, auto]
    each_photos: {<<: [*each, *photos]}
    each_mask: {<<: [*each, *mask]}
    each_less_noise: {<<: [*each, *less_noise]}
    each_more_noise: {<<: [*each, *more_noise]}
    each_dose: {<<: [*each, *dose]}
    each_ixi: {<<: [*each, *ixi]}
    each_knee: {<<: [*each, *knee]}
    volume:
      <<: *less_noise
      datasets: [brain_volume]
      samples: 32
      group_by: image
      tuned: null
      methods: [pretrained, auto, {name: auto, group_by: subject}]
  tables:
    shift: &reference_table
      <<: *table
      caption: One fit for each setting, with one tuning of each method for all shifts.
      parts: [none, photos, mask, less_noise, more_noise, ixi, knee]
      matched: null
    shift_ct: {<<: *reference_table, parts: [dose]}
    each:
      <<: *reference_table
      caption: A fit for each image, with one tuning of each method for all shifts.
      parts: [each_none, each_photos, each_mask, each_less_noise, each_more_noise, each_dose, each_ixi, each_knee]
    volume:
      <<: *reference_table
      caption: One fit for 32 slices of a volume, against a fit for each.
      parts: [volume]
      against: Auto
  figures: []
