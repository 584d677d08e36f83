adaptnet:
  chosen: {lr: 0.01, alpha: 0.3, null_weight: 0.0}
  tuned_on: '1 validation image of brain (a stand-in for ADNI) at 80x64; 1 validation image of knee (a stand-in for fastMRI)
    at 80x64; 200 steps; complex noise of 0.1 or 0.03. Settings: brain, Gaussian 1/4, noise 0.1, brain_noisy; knee, Gaussian
    1/4, noise 0.1, brain_noisy; brain, Gaussian 1/4, noise 0.03, brain_noisy'
  search_space:
    lr: [0.0001, 0.0003, 0.001, 0.003, 0.01]
    alpha: [0.15, 0.3, 0.5, 1.0]
    null_weight: [0.0, 0.1]
  trials:
  - {lr: 0.001, alpha: 0.3, null_weight: 0.0, psnr: 26.764}
  - {lr: 0.0003, alpha: 0.3, null_weight: 0.0, psnr: 26.422}
  - {lr: 0.003, alpha: 0.3, null_weight: 0.0, psnr: 27.069}
  - {lr: 0.01, alpha: 0.3, null_weight: 0.0, psnr: 27.12}
  - {lr: 0.01, alpha: 0.15, null_weight: 0.0, psnr: 27.029}
  - {lr: 0.01, alpha: 0.5, null_weight: 0.0, psnr: 27.106}
  - {lr: 0.01, alpha: 0.3, null_weight: 0.1, psnr: 27.123}
  - {lr: 0.01, alpha: 1.0, null_weight: 0.0, psnr: 26.874}
bias_tuning:
  chosen: {lr: 0.0003, alpha: 0.5, null_weight: 0.0}
  tuned_on: '1 validation image of brain (a stand-in for ADNI) at 80x64; 1 validation image of knee (a stand-in for fastMRI)
    at 80x64; 200 steps; complex noise of 0.1 or 0.03. Settings: brain, Gaussian 1/4, noise 0.1, brain_noisy; knee, Gaussian
    1/4, noise 0.1, brain_noisy; brain, Gaussian 1/4, noise 0.03, brain_noisy'
  search_space:
    lr: [3.0e-05, 0.0001, 0.0003, 0.001, 0.003]
    alpha: [0.15, 0.3, 0.5, 1.0]
    null_weight: [0.0, 0.1]
  trials:
  - {lr: 0.0003, alpha: 0.3, null_weight: 0.0, psnr: 27.027}
  - {lr: 0.0001, alpha: 0.3, null_weight: 0.0, psnr: 26.996}
  - {lr: 0.001, alpha: 0.3, null_weight: 0.0, psnr: 26.868}
  - {lr: 0.0003, alpha: 0.15, null_weight: 0.0, psnr: 26.955}
  - {lr: 0.0003, alpha: 0.5, null_weight: 0.0, psnr: 27.08}
  - {lr: 0.0003, alpha: 1.0, null_weight: 0.0, psnr: 27.119}
  - {lr: 0.0003, alpha: 0.5, null_weight: 0.1, psnr: 27.127}
  - {lr: 0.0001, alpha: 0.5, null_weight: 0.0, psnr: 27.033}
full_tuning:
  chosen: {lr: 3.0e-05, alpha: 1.0, null_weight: 0.1}
  tuned_on: '1 validation image of brain (a stand-in for ADNI) at 80x64; 1 validation image of knee (a stand-in for fastMRI)
    at 80x64; 200 steps; complex noise of 0.1 or 0.03. Settings: brain, Gaussian 1/4, noise 0.1, brain_noisy; knee, Gaussian
    1/4, noise 0.1, brain_noisy; brain, Gaussian 1/4, noise 0.03, brain_noisy'
  search_space:
    lr: [3.0e-06, 1.0e-05, 3.0e-05, 0.0001, 0.0003]
    alpha: [0.15, 0.3, 0.5, 1.0]
    null_weight: [0.0, 0.1]
  trials:
  - {lr: 3.0e-05, alpha: 0.3, null_weight: 0.0, psnr: 27.18}
  - {lr: 1.0e-05, alpha: 0.3, null_weight: 0.0, psnr: 27.12}
  - {lr: 0.0001, alpha: 0.3, null_weight: 0.0, psnr: 25.4}
  - {lr: 3.0e-05, alpha: 0.15, null_weight: 0.0, psnr: 27.093}
  - {lr: 3.0e-05, alpha: 0.5, null_weight: 0.0, psnr: 27.23}
  - {lr: 3.0e-05, alpha: 1.0, null_weight: 0.0, psnr: 27.329}
  - {lr: 3.0e-05, alpha: 1.0, null_weight: 0.1, psnr: 27.383}
  - {lr: 1.0e-05, alpha: 1.0, null_weight: 0.1, psnr: 27.193}
gain_tuning:
  chosen: {lr: 0.003, alpha: 1.0, null_weight: 0.0}
  tuned_on: '1 validation image of brain (a stand-in for ADNI) at 80x64; 1 validation image of knee (a stand-in for fastMRI)
    at 80x64; 200 steps; complex noise of 0.1 or 0.03. Settings: brain, Gaussian 1/4, noise 0.1, brain_noisy; knee, Gaussian
    1/4, noise 0.1, brain_noisy; brain, Gaussian 1/4, noise 0.03, brain_noisy'
  search_space:
    lr: [3.0e-05, 0.0001, 0.0003, 0.001, 0.003]
    alpha: [0.15, 0.3, 0.5, 1.0]
    null_weight: [0.0, 0.1]
  trials:
  - {lr: 0.0003, alpha: 0.3, null_weight: 0.0, psnr: 26.57}
  - {lr: 0.0001, alpha: 0.3, null_weight: 0.0, psnr: 26.318}
  - {lr: 0.001, alpha: 0.3, null_weight: 0.0, psnr: 27.0}
  - {lr: 0.003, alpha: 0.3, null_weight: 0.0, psnr: 27.076}
  - {lr: 0.003, alpha: 0.15, null_weight: 0.0, psnr: 27.026}
  - {lr: 0.003, alpha: 0.5, null_weight: 0.0, psnr: 27.108}
  - {lr: 0.003, alpha: 0.3, null_weight: 0.1, psnr: 27.109}
  - {lr: 0.003, alpha: 1.0, null_weight: 0.0, psnr: 27.187}
sparse_mri:
  chosen: {tv_per_noise: 0.45, wavelet_per_noise: 0.1}
  tuned_on: '1 validation image of brain (a stand-in for ADNI) at 80x64; 1 validation image of knee (a stand-in for fastMRI)
    at 80x64; 200 steps; complex noise of 0.1 or 0.03. Settings: brain, Gaussian 1/4, noise 0.1, brain_noisy; brain, Gaussian
    1/4, noise 0.03, brain_noisy; knee, Gaussian 1/4, noise 0.1, brain_noisy'
  search_space:
    tv_per_noise: [0.1, 0.2, 0.3, 0.45, 0.6, 0.9]
    wavelet_per_noise: [0.0, 0.05, 0.1, 0.2, 0.4]
  trials:
  - {tv_per_noise: 0.3, wavelet_per_noise: 0.1, psnr: 24.453}
  - {tv_per_noise: 0.2, wavelet_per_noise: 0.1, psnr: 24.076}
  - {tv_per_noise: 0.45, wavelet_per_noise: 0.1, psnr: 24.692}
  - {tv_per_noise: 0.6, wavelet_per_noise: 0.1, psnr: 24.612}
  - {tv_per_noise: 0.45, wavelet_per_noise: 0.05, psnr: 24.638}
  - {tv_per_noise: 0.45, wavelet_per_noise: 0.2, psnr: 24.731}
  - {tv_per_noise: 0.45, wavelet_per_noise: 0.0, psnr: 24.567}
  - {tv_per_noise: 0.45, wavelet_per_noise: 0.4, psnr: 24.648}
ddssl:
  chosen: {lr: 1.0e-05, image_weight: 0.1}
  tuned_on: '1 validation image of brain (a stand-in for ADNI) at 48x40; 1 validation image of knee (a stand-in for fastMRI)
    at 48x40; 200 steps; complex noise of 0.1 or 0.03. Settings: brain, Gaussian 1/4, noise 0.1, brain_noisy; brain, Gaussian
    1/4, noise 0.03, brain_noisy; knee, Gaussian 1/4, noise 0.1, brain_noisy'
  search_space:
    lr: [1.0e-06, 3.0e-06, 1.0e-05, 3.0e-05, 0.0001]
    image_weight: [0.03, 0.1, 0.3]
  trials:
  - {lr: 1.0e-05, image_weight: 0.1, psnr: 25.908}
  - {lr: 3.0e-06, image_weight: 0.1, psnr: 25.141}
  - {lr: 3.0e-05, image_weight: 0.1, psnr: 25.467}
  - {lr: 1.0e-05, image_weight: 0.03, psnr: 25.942}
  - {lr: 1.0e-05, image_weight: 0.3, psnr: 25.766}
  - {lr: 1.0e-06, image_weight: 0.1, psnr: 24.325}
  - {lr: 0.0001, image_weight: 0.1, psnr: 22.701}
  - {lr: 3.0e-06, image_weight: 0.03, psnr: 25.19}
metacs:
  chosen: {lr: 0.0003, null_weight: 0.1}
  tuned_on: '1 validation image of brain (a stand-in for ADNI) at 48x40; 1 validation image of knee (a stand-in for fastMRI)
    at 48x40; 200 steps; complex noise of 0.1 or 0.03. Settings: brain, Gaussian 1/4, noise 0.1, brain_noisy; brain, Gaussian
    1/4, noise 0.03, brain_noisy; knee, Gaussian 1/4, noise 0.1, brain_noisy'
  search_space:
    lr: [1.0e-05, 3.0e-05, 0.0001, 0.0003, 0.001]
    null_weight: [0.1, 1.0, 10.0]
  trials:
  - {lr: 0.0001, null_weight: 1.0, psnr: 24.701}
  - {lr: 3.0e-05, null_weight: 1.0, psnr: 24.297}
  - {lr: 0.0003, null_weight: 1.0, psnr: 24.887}
  - {lr: 0.001, null_weight: 1.0, psnr: 24.908}
  - {lr: 0.0003, null_weight: 0.1, psnr: 25.843}
  - {lr: 0.0001, null_weight: 0.1, psnr: 25.403}
  - {lr: 0.001, null_weight: 0.1, psnr: 25.812}
  - {lr: 0.0003, null_weight: 10.0, psnr: 23.982}
