title: "PnP-TTT's Table 1 and Figure 1: a prior from photographs on noiseless brain MRI"
datasets: [istanet]
samples: 10
masks: ["istanet:mask_10", "istanet:mask_20", "istanet:mask_30", "istanet:mask_40", "istanet:mask_50"]
noise: [0]
denoiser: prior_natural
methods:
  - zero_filled
  - {name: pnp, label: "PnP, natural prior"}
  - {name: pnp, label: "PnP, MRI prior", weights: prior_brain}
  - {name: pnp, label: "PnP, natural prior, then data consistency", options: {consistent: true}}
  - {name: pnp_ttt, label: "PnP-TTT, last step", options: {variant: paper}}
  - {name: pnp_ttt, label: "PnP-TTT, held-out stop", options: {variant: paper, stop: held_out}}
  - {name: pnp_ttt, label: "PnP-TTT, best step", options: {variant: paper}, oracle: true}
  - {name: pnp_ttt, label: "PnP-TTT (tuned), last step"}
  - {name: pnp_ttt, label: "PnP-TTT (tuned), best step", oracle: true}
tables:
  table1: {caption: Laid out as PnP-TTT's Table 1., rows: [label], columns: [level]}
quick:
  datasets: [sample]
  samples: 1
  size: [96, 96]
  masks: [radial]
  ratios: [0.1, 0.2, 0.3, 0.4, 0.5]
  step_limit: 10
reference:
  tuned: pnp
  figures: [curves]
