title: Seven slices of fully sampled complex k-space, five of them of the head
licence: >-
  sag is MIT; mprage is for education, research and non-profit use (University of Southern California); the others state
  none, so download them and do not redistribute them
credit: >-
  mikgroup/espirit-matlab-examples, Haldar's LORAKS, Kellman, marcsous/parallel, mchiew/SENSE-tutorial and
  LarsonLab/MRI-education-resources
kspace: {}
order: listed
splits:
  validation: [full, mprage, chest]
  test: [head, chiew, sag, chest_sag]
files:
  # Axial T1 brain, 8 coils, 230x180. No licence stated.
  - path: raw-espirit/data/full.cfl
    subject: full
    url: https://raw.githubusercontent.com/mikgroup/espirit-matlab-examples/61e3b9cb4ba1330d16ea8535a8ff7e57d489beac/data/full.cfl
    sha256: "18e9ea52ef8f212abcf6c62e20bb5a1007bac27f0954e78eb68f79e27f16ea3c"
  - path: raw-espirit/data/full.hdr
    url: https://raw.githubusercontent.com/mikgroup/espirit-matlab-examples/61e3b9cb4ba1330d16ea8535a8ff7e57d489beac/data/full.hdr
    sha256: "bb37e8d3508f266534e2401603c7b2b060598b7e1d0697a739c5c857123bced0"
  # Axial MPRAGE brain, 4 coils, 256x256. University of Southern California: education, research and non-profit use.
  - path: raw-loraks/LORAKS V2.1/examples/MPRAGE_multi_channel.mat
    subject: mprage
    kspace: {key: kData}
    url: https://raw.githubusercontent.com/icon-lab/A-LORAKS-CS/c4c879b393292e171377f48b274ccfe071f27180/LORAKS%20V2.1/examples/MPRAGE_multi_channel.mat
    sha256: "897c161c2ecbbf389fc0a9ad45e4cda1f9cb8f47c3a57924824e0f27c3c8e6ae"
  # Axial chest, one channel, 192x256; the first of three echoes. No terms stated; credited to Kellman.
  - path: raw-fat-water/data/kellman_data/PKdata4.mat
    subject: chest
    kspace: {key: data.images, axes: hws, slices: 1, coil_images: true}
    url: https://raw.githubusercontent.com/peng-cao/mripy/f397c8fd756d46a513f6bd607388f866a6d65748/data/kellman_data/PKdata4.mat
    sha256: "0f7237abd341759dc37aadd61679dcde74725431ea05414134405b8ac0c4d5a0"
  # Axial T1 brain, 8 coils, 256x256. No licence or origin stated.
  - path: raw-parallel/head.mat
    subject: head
    kspace: {key: data, coil_images: true}
    url: https://raw.githubusercontent.com/marcsous/parallel/7ef50e0c1fe54d1831c130da601858a54c111e20/head.mat
    sha256: "ff896979e1b1aacea84076995fef36758625cb0510bfdab4b14b8576b4e5f75f"
  # Axial brain, 16 coils, 96x96. No licence stated.
  - path: raw-sense-tutorial/raw_data.mat
    subject: chiew
    kspace: {key: raw}
    url: https://raw.githubusercontent.com/mchiew/SENSE-tutorial/6d478a825af69f48732b07c2a5e535cce14c4b10/raw_data.mat
    sha256: "46778382ddd39d0cbeea71701f793e2796a1c4a5937978793d21082722554a9a"
  # Sagittal T1 spin-echo head, one channel, 256x256. MIT licence.
  - path: raw-sagittal/Data/se_t1_sag_data.mat
    subject: sag
    kspace: {key: data}
    url: https://raw.githubusercontent.com/LarsonLab/MRI-education-resources/fd66a1fd1528933aa6508396dc4ab2b747c731a8/Data/se_t1_sag_data.mat
    sha256: "28efd2d75c8e9af0bef6a55c3110153e2a911e75f31d92a15d3160e2ef466de6"
  # Sagittal chest, one channel, 256x192; the first of three echoes. No terms stated; credited to Kellman.
  - path: raw-fat-water/data/kellman_data/PKdata3.mat
    subject: chest_sag
    kspace: {key: data.images, axes: hws, slices: 1, coil_images: true}
    url: https://raw.githubusercontent.com/peng-cao/mripy/f397c8fd756d46a513f6bd607388f866a6d65748/data/kellman_data/PKdata3.mat
    sha256: "1664da020b53a27abf65e379ef2f6b1c0b6171ae5037e507c6b1b3d38dc82626"
