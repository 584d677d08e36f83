# `auto` with one part taken out at a time, on four settings of results/reference/shift.
title: The parts of auto
datasets: [brain]
samples: 5
size: [64, 56]
methods:
  - pretrained
  - {name: pretrained, label: Pre-trained + flips, options: {flips: true}}
  - auto
  - {name: auto, label: No dials, options: {without: dials}}
  - {name: auto, label: No flips, options: {without: flips}}
  - {name: auto, label: No rotations, options: {without: rotations}}
  - {name: auto, label: No blend, options: {without: blend}}
parts:
  none:
  knee: {datasets: [knee]}
  mask: {masks: [uniform], ratios: [0.125]}
  less_noise: {noise: [0.03]}
tables:
  parts:
    caption: Auto with one part taken out at a time.
    rows: [dataset, sampling, level, noise]
    ssim: false
    summary: true
figures: []
