# What `python -m bench reproduce` computes. docs/reproduce.md describes it.
# The suites' sections named reference hold the settings and the counts of images.

# Each run fills the folder of its name, the most important first. A suite that ends in .yaml lies beside this file.
runs:
  mri_noisy: mri_noisy
  pnp_ttt: pnp_ttt
  ct_sparse: ct_sparse
  tuning: tuning
  knee_noisy: knee_noisy
  mri_noiseless: mri_noiseless
  ablations: ablations
  transfer: transfer
  cross_mask: cross_mask
  audit: audit
  untrained: untrained/untrained.yaml
  shift: shift
  raw: raw

# What a suite's key `tuned` may name, with the keys of `bench tune` that make it. Each method gets eight trials.
# A CT scan and the authors' mask need the whole image. PnP-TTT is cheap enough on it.
# The suite shift has one tuning for a fit to a whole setting, and one for a fit to each image.
tunings:
  brain:
    suite: mri_noisy
    masks: [gaussian]
    ratios: [0.25]
    samples: 2
    quarter: true
    methods: [adaptnet, ddssl, metacs, full_tuning, bias_tuning, gain_tuning, sparse_mri]
  pnp: {suite: pnp_ttt, datasets: [brain], masks: [radial], ratios: [0.2, 0.4], samples: 2, methods: [pnp_ttt]}
  ct: {suite: ct_sparse, noise: [1e4], samples: 2, methods: [adaptnet, ddssl]}
  ixi: {suite: tuning, only: [ixi], samples: 2, quarter: true, methods: [adaptnet, full_tuning, bias_tuning, gain_tuning]}
  knee: {suite: knee_noisy, ratios: [0.25], samples: 2, quarter: true, methods: [adaptnet, ddssl, metacs, sparse_mri]}
  noiseless: {suite: mri_noiseless, masks: [gaussian], samples: 2, quarter: true, methods: [adaptnet]}
  to_mri: {suite: transfer, only: [to_mri], backbones: [natural_noisy], samples: 2, quarter: true, methods: [adaptnet]}
  to_photos: {suite: transfer, only: [to_photos], samples: 2, quarter: true, methods: [adaptnet]}
  cross_mask: {suite: cross_mask, masks: [radial], backbones: [gaussian_1/4], samples: 2, quarter: true, methods: [adaptnet]}
  release: {suite: audit, only: [variants_on_release], samples: 2, methods: [adaptnet]}
  shift:
    suite: shift
    only: [none, mask, less_noise]
    samples: 4
    quarter: true
    methods: [adaptnet, full_tuning, ddssl, metacs, bias_tuning, gain_tuning, ttt, zs_ssl]
  shift_each:
    suite: shift
    only: [each_none, each_mask, each_less_noise]
    samples: 2
    quarter: true
    methods: [adaptnet, full_tuning]
