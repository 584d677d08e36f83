defaults: [mri_noisy]
title: "AdaptNet's supplementary Table 4: noiseless brain MRI"
noise: [0]
backbones: [brain_noiseless]
tables:
  table1: null
  supplement4: {caption: Noiseless brain MRI.}
