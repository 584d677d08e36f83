title: The checkpoint and two masks that AdaptNet's authors released (no images)
licence: not stated; downloaded on demand and never redistributed
credit: Zhao, Zhang and Ji, Test-Time Model Adaptation for Image Reconstruction Using Self-supervised Adaptive Layers
folder: adaptnet-release
url: https://raw.githubusercontent.com/yutianzhao-00/TTT-AdaptNet/28c19bfb29b273c960f4687ced2838f2b5b33bc3/
files:
  - {path: masks/mask1s0.25.mat, sha256: "cc568621fe43fd938eec3cba605626bf87c17fc3da5ef5fb1be58ababd08d92e"}
  - {path: masks/mask2r0.25.mat, sha256: "b83a628740c5d91bd19fdf96543144f3c555e448852beea9af875dab5008ee56"}
  - {path: pth/2r_0.25_mri_noisy.pkl, sha256: "d8c05de777a95dd9673f86730420b7f2885bc790f015cdc3738cf207ffef42b9"}
