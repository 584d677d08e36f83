title: "AdaptNet's Table 1 for the rivals that need no training"
datasets: [brain]
samples: 6
tuned: brain
methods:
  - zero_filled
  - sparse_mri
  - pretrained
  - {name: adaptnet, label: AdaptNet (paper), options: {variant: paper}}
  - {name: adaptnet, label: AdaptNet (tuned)}
  - bnn
  - asgld
tables:
  untrained: {caption: The rivals that need no training.}
figures: []
