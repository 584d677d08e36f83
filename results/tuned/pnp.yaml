pnp_ttt:
  chosen: {lr: 0.0001}
  tuned_on: '2 validation images of brain (a stand-in for ADNI) at 192x160; 50 steps; complex noise of 0. Settings: brain,
    Radial 20%, noise 0, prior_natural; brain, Radial 40%, noise 0, prior_natural'
  steps: 50
  search_space:
    lr: [1.0e-07, 3.0e-07, 1.0e-06, 3.0e-06, 1.0e-05, 3.0e-05, 0.0001, 0.0003, 0.001]
  trials:
  - {lr: 1.0e-05, psnr: 38.729}
  - {lr: 3.0e-06, psnr: 38.566}
  - {lr: 3.0e-05, psnr: 39.173}
  - {lr: 0.0001, psnr: 39.247}
  - {lr: 0.0003, psnr: 37.693}
  - {lr: 0.001, psnr: 34.741}
  - {lr: 1.0e-06, psnr: 38.525}
  - {lr: 3.0e-07, psnr: 38.512}
