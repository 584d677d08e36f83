title: A run of release 0.2.0.
datasets: [sample]
samples: 2
size: [16, 16]
steps: 2
device: cpu
precision: fp32
backbones: [model.safetensors]
methods: [zero_filled, pretrained, bias_tuning]
figures: []
