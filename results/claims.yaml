# The checkable claims of both papers, for `bench report`. docs/claims.md describes the keys.
# Where a paper compares with a frozen or rival model that got one measurement, that rival is pinned to `single`.
gain:
  text: AdaptNet gains 3 dB or more over the frozen model on noisy brain MRI
  source: AdaptNet, Table 1
  data: ADNI
  suites: [mri_noisy, audit]
  where: &noisy {physics: mri, noise: 0.1}
  subject: &adaptnet {method: adaptnet}
  rivals: &frozen {method: pretrained, protocol: single}
  at_least: 3
adapting_helps: &helps
  text: AdaptNet beats the frozen model given the same measurements
  source: AdaptNet, Table 1
  data: ADNI
  suites: mri_noisy
  where: *noisy
  subject: *adaptnet
  rivals: {method: pretrained}
helps_on_release:
  <<: *helps
  text: It does so on the authors' checkpoint
  suites: audit
  where: {part: variants_on_release}
beats_tuning: &beats_tuning
  text: AdaptNet beats full, bias and gain tuning
  source: AdaptNet, Table 4
  data: ADNI
  suites: [tuning, audit]
  where: {part: [mri, tuning, tuning_on_release]}
  subject: *adaptnet
  rivals: [{method: full_tuning}, {method: bias_tuning}, {method: gain_tuning}]
twenty_steps: &twenty_steps
  <<: *beats_tuning
  text: After 20 steps AdaptNet is ahead of where those three end
  source: AdaptNet, Figure 4
  suites: tuning
  subject: {method: adaptnet, options: {steps: 20}}
ixi_gain: &on_ixi
  <<: *beats_tuning
  text: On IXI, AdaptNet gains 3 dB or more over the frozen model
  source: AdaptNet, Table 1
  suites: tuning
  where: &ixi {part: ixi}
  rivals: *frozen
  at_least: 3
ixi_helps:
  <<: *on_ixi
  text: On IXI, AdaptNet beats the frozen model
  at_least: 0
ixi_beats_tuning:
  <<: *beats_tuning
  text: On IXI, AdaptNet beats full, bias and gain tuning
  suites: tuning
  where: *ixi
ixi_twenty_steps:
  <<: *twenty_steps
  text: On IXI, after 20 steps AdaptNet is ahead of where those three end
  where: *ixi
beats_adaptation:
  text: AdaptNet beats DDSSL and MetaCS
  source: AdaptNet, Table 1
  data: ADNI
  note: &same_backbone DDSSL and MetaCS adapt the same supervised backbone as AdaptNet.
  suites: mri_noisy
  where: *noisy
  subject: *adaptnet
  rivals:
    - &ddssl {method: ddssl, protocol: single, options: {own_weights: false}}
    - &metacs {method: metacs, protocol: single, options: {own_weights: false}}
beats_untrained:
  text: AdaptNet beats SparseMRI, BNN and ASGLD
  source: AdaptNet, Table 1
  data: ADNI
  note: BNN and ASGLD have their sources' settings, not tuned ones.
  suites: untrained
  where: *noisy
  subject: *adaptnet
  rivals:
    - {method: sparse_mri, protocol: single}
    - {method: bnn, protocol: single}
    - {method: asgld, protocol: single}
beats_trained:
  text: AdaptNet beats REI, GAN, ADMM-Net and Restormer
  source: AdaptNet, Table 1
  data: ADNI
  suites: mri_noisy
  where: *noisy
  subject: *adaptnet
  rivals:
    - {method: rei, protocol: single}
    - {method: gan, protocol: single}
    - {method: admm_net, protocol: single}
    - {method: restormer, protocol: single}
knee:
  text: On knee MRI, AdaptNet beats the frozen model, DDSSL and MetaCS
  source: AdaptNet, Table 2
  data: fastMRI
  note: *same_backbone
  suites: knee_noisy
  where: *noisy
  subject: *adaptnet
  rivals: [*frozen, *ddssl, *metacs]
ct:
  text: On sparse-view CT, AdaptNet beats the frozen model and DDSSL
  source: AdaptNet, Table 3
  data: ct100
  note: *same_backbone
  suites: ct_sparse
  where: {views: 50, noise: [1e5, 5e4, 1e4, 5e3]}
  subject: *adaptnet
  rivals: [*frozen, *ddssl]
noiseless:
  text: Without noise, AdaptNet still beats the frozen model
  source: AdaptNet, supplementary Table 4
  data: ADNI
  suites: mri_noiseless
  where: {noise: 0}
  subject: *adaptnet
  rivals: *frozen
two_layers:
  text: Two layers in a block beat one and three
  source: AdaptNet, Table 5
  data: ADNI
  suites: ablations
  where: {part: depth, noise: 0.1}
  subject: {method: adaptnet, options: {layers: 2}}
  rivals: [{method: adaptnet, options: {layers: 1}}, {method: adaptnet, options: {layers: 3}}]
null_loss:
  text: The null loss helps
  source: AdaptNet, Table 6
  data: ADNI
  suites: ablations
  where: {part: null_loss, noise: 0.1}
  subject: {method: adaptnet, options: {null_weight: 0.1}}
  rivals: {method: adaptnet, options: {null_weight: 0}}
training_size:
  text: AdaptNet gains whatever the size of the backbone's training set
  source: AdaptNet, Table 7
  data: ADNI
  suites: ablations
  where: {part: brain_size, noise: 0.1}
  subject: *adaptnet
  rivals: *frozen
overtakes:
  text: Adapted, a model from photographs overtakes the frozen MRI model
  source: AdaptNet, Table 8
  data: ADNI
  suites: transfer
  where: {part: to_mri, noise: 0.1}
  subject: {method: adaptnet, backbone: natural_noisy}
  rivals: {method: pretrained, protocol: single, backbone: brain_noisy}
to_photographs:
  text: AdaptNet improves an MRI model on photographs
  source: AdaptNet, supplementary Table 5
  data: BSD
  suites: transfer
  where: {part: to_photos, backbone: brain_noisy, noise: 0.1}
  subject: *adaptnet
  rivals: *frozen
across_masks:
  text: AdaptNet gains on a mask family or ratio that the backbone never saw
  source: AdaptNet, supplementary Tables 1 to 3
  data: ADNI
  suites: cross_mask
  where:
    - {backbone: gaussian_1/4, mask: radial}
    - {backbone: radial_1/4, mask: gaussian}
    - {backbone: [gaussian_1/3, radial_1/3], ratio: 0.2}
    - {backbone: [gaussian_1/5, radial_1/5], ratio: 0.3333333333333333}
  subject: *adaptnet
  rivals: *frozen
pnp_improves:
  text: At its best step (an oracle), PnP-TTT improves on the mismatched prior at every ratio
  source: PnP-TTT, Table 1 and Figure 1
  data: istanet
  suites: pnp_ttt
  where: {noise: 0}
  subject: {method: pnp_ttt, oracle: true}
  rivals: {method: pnp, options: {consistent: false}}
  each: ratio
pnp_closes_gap: &closes
  text: At its best step, PnP-TTT comes within 0.1 dB of the matched prior from 20 % sampling on
  source: PnP-TTT, Table 1
  data: istanet
  note: With the shipped priors there is no gap to close on validation images from 30 % sampling on.
  suites: pnp_ttt
  where: {noise: 0, ratio: [0.2, 0.3, 0.4, 0.5]}
  subject: {method: pnp_ttt, oracle: true}
  rivals: {method: pnp, backbone: prior_brain}
  at_least: -0.1
  each: ratio
pnp_closes_gap_blind:
  <<: *closes
  text: It does so without an oracle
  subject: {method: pnp_ttt}
