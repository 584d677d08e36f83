# Two series, told apart by eye. The masks have the centre of k-space in the corner.
title: The brain test images and radial masks of ISTA-Net
licence: not stated
credit: Zhang and Ghanem, ISTA-Net, CVPR 2018
size: [256, 256]
folder: istanet-brain
url: https://raw.githubusercontent.com/jianzhangcs/ISTA-Net-PyTorch/f69904068fe1417d149992f8b5c10bc4e24c5feb/
splits:
  test: [axial, sagittal]
files:
  - {path: data/BrainImages_test/brain_test_01.png, subject: axial, sha256: "9189d33c83a63e59b6cdd305a70bffe75e880211cbd157fd2ba95be39c3a8c70"}
  - {path: data/BrainImages_test/brain_test_02.png, subject: axial, sha256: "526145541ccd31d54e554f53adaf6e418cf1cce9c286c24401d8df91899bdfba"}
  - {path: data/BrainImages_test/brain_test_03.png, subject: axial, sha256: "764db3c04a039983acd5195d06c1ef1644189d01816d8aca625f7eab2a7d68bc"}
  - {path: data/BrainImages_test/brain_test_04.png, subject: axial, sha256: "4f1adab5c2332cfbf57577441ff3ac89d373e2c8336ce82c0bdd1cf1cbae7087"}
  - {path: data/BrainImages_test/brain_test_05.png, subject: axial, sha256: "52ecf83ff43dc1a49c1d0721ab436f643ce1b4e9b5d87e2464410d8d640ab940"}
  - {path: data/BrainImages_test/brain_test_06.png, subject: axial, sha256: "4a687dc90bdb5c6a5fccbbcb4f4102c36d7157bfda26e42cb405948f148b5a46"}
  - {path: data/BrainImages_test/brain_test_07.png, subject: axial, sha256: "91d507a5dfb2280052140d7b0c0016fda8cc1bb2478e96db40d7ec40afeecbe7"}
  - {path: data/BrainImages_test/brain_test_08.png, subject: axial, sha256: "9889699e9ad1f95108fc838b38c4f47a231c6435c4a243951418f01d7bd28984"}
  - {path: data/BrainImages_test/brain_test_09.png, subject: axial, sha256: "6e0dd6570d56d2a5868bff8c3b5d668523817a7fae4039c9c1e798956aa32a89"}
  - {path: data/BrainImages_test/brain_test_10.png, subject: axial, sha256: "faaca9cf21f1b589a5175c93626f049206b7a54577bd42cf5e9bb15e07e6b3a6"}
  - {path: data/BrainImages_test/brain_test_11.png, subject: axial, sha256: "4c8c8d550c48e724184d4cfc595ea9e38cf60456d539a51f773182976f492ffb"}
  - {path: data/BrainImages_test/brain_test_12.png, subject: axial, sha256: "3fbbe14e143f4920f6540baa2dc809e2d323f27d8973bdf0519142d4a517c0e4"}
  - {path: data/BrainImages_test/brain_test_13.png, subject: axial, sha256: "4e2656aa8087e39868d2f25f40038f07c3d0af75abf688f706d395a0318f8d34"}
  - {path: data/BrainImages_test/brain_test_14.png, subject: axial, sha256: "bebc1590c9e0ac31e393031540683722af5b2160f213bc074b58e35d5ca91506"}
  - {path: data/BrainImages_test/brain_test_15.png, subject: axial, sha256: "d2559d1233ce3d1041b86a647a13f0f3957223b28aefcc38f34364ca832aef80"}
  - {path: data/BrainImages_test/brain_test_16.png, subject: axial, sha256: "0b621e77376c984b946b41ac295aefa8f0056c3d317c7ef35b8a8379ba702fa9"}
  - {path: data/BrainImages_test/brain_test_17.png, subject: axial, sha256: "81efc0849681771b52ca491bb1d6510de5433eed06afd2d0d784a51d043ff691"}
  - {path: data/BrainImages_test/brain_test_18.png, subject: axial, sha256: "2866e10eb0dac7441f3ac835d0a1e3a5d15830211d09e4da069ccacc5d962afb"}
  - {path: data/BrainImages_test/brain_test_19.png, subject: axial, sha256: "fa7dc97796bab25bb4da041ebe2e9aae5a17aff1acee7f3bf52f855b6769c050"}
  - {path: data/BrainImages_test/brain_test_20.png, subject: axial, sha256: "fb8f521e221f3405dc963f8e09c1591d5ed7fdc91b256817c422a44883e17c80"}
  - {path: data/BrainImages_test/brain_test_21.png, subject: axial, sha256: "99bc19ec5a58b29462f48e59758519dadd75651b20d1af55c80c283bf3efba20"}
  - {path: data/BrainImages_test/brain_test_22.png, subject: axial, sha256: "aabe10e6d1e2d58a3dce7a5f775c63d588f689e62a08f696c8072492b7a62ad1"}
  - {path: data/BrainImages_test/brain_test_23.png, subject: axial, sha256: "7be11cc681614eb12d83fc2715fede1bb79c11af499001d2cc5ddb1dded6ef33"}
  - {path: data/BrainImages_test/brain_test_24.png, subject: axial, sha256: "d4bb27f7e9a205baf61610762aa5fb30c9572fb2a5b45e7a2a86ae6fc5febbb1"}
  - {path: data/BrainImages_test/brain_test_25.png, subject: sagittal, sha256: "2612ea24e23ce3c27f6b94dd11a53e195b73b3c9430cc252c4040343b76bd524"}
  - {path: data/BrainImages_test/brain_test_26.png, subject: sagittal, sha256: "821a6a7b87e70b14ab252cd2b1ba930cfa44f970d5f41f0c7884cb281119df00"}
  - {path: data/BrainImages_test/brain_test_27.png, subject: sagittal, sha256: "234bc9f6af5878b0a2e7c361dde6e9cf672cb33f9c2c79b8b42f35b4c6f70c67"}
  - {path: data/BrainImages_test/brain_test_28.png, subject: sagittal, sha256: "bf0aae562955f0880548aa839a4b80b2478137c79af0e18abf50a70a7fb91c2a"}
  - {path: data/BrainImages_test/brain_test_29.png, subject: sagittal, sha256: "f4b22a35668ea007651e0c52f8951d1de4de8215aa0312300c14a5615167d387"}
  - {path: data/BrainImages_test/brain_test_30.png, subject: sagittal, sha256: "9fd0e16ae4af8c0b52970cce83760bc9f0f240983068a9ba6fefa3e3d2376f03"}
  - {path: data/BrainImages_test/brain_test_31.png, subject: sagittal, sha256: "b87f61d0cb2f8afd9b3a3c98ddea48b3287d80fb6228aa35a27348c55241a8bb"}
  - {path: data/BrainImages_test/brain_test_32.png, subject: sagittal, sha256: "97f0a9ddcf659d66cdf0aeb2242a643061b92b568b442025119293a8077f9d25"}
  - {path: data/BrainImages_test/brain_test_33.png, subject: sagittal, sha256: "1f88d9d6d6aff880a07914f271596561eadaa909dcbaa9bf8b0c201db3f33553"}
  - {path: data/BrainImages_test/brain_test_34.png, subject: sagittal, sha256: "00b2bf2d3895d9d00d6398ad09cc5b1f92b5b9703569fcbc91a4f43e7ef7bd0f"}
  - {path: data/BrainImages_test/brain_test_35.png, subject: sagittal, sha256: "7d5458f18ff549af055a3a5db13122d231f8c7417eb415c89ea6219b7518c16e"}
  - {path: data/BrainImages_test/brain_test_36.png, subject: sagittal, sha256: "f794bc52f1adf66f8fd58798a1f6aa83df834630812e2be7f27cdae0b9728c17"}
  - {path: data/BrainImages_test/brain_test_37.png, subject: sagittal, sha256: "d8937afb14f95c57c9c904c7580c033ba3f3d71f00e73944222f4b3779e140c2"}
  - {path: data/BrainImages_test/brain_test_38.png, subject: sagittal, sha256: "f8b4c6078a0f47165fbb3bbdde0ed102cff068e6b0f84c732d9931e98a99fdb2"}
  - {path: data/BrainImages_test/brain_test_39.png, subject: sagittal, sha256: "a873244046084e60ed30a99cbdd84ac3b0d8fe3064dfb4a0ded7bacb5f58fd4f"}
  - {path: data/BrainImages_test/brain_test_40.png, subject: sagittal, sha256: "a30f76d4261065c975982c21a1c96eb34cf04487088a8457b514172ef8564d6e"}
  - {path: data/BrainImages_test/brain_test_41.png, subject: sagittal, sha256: "7d685893cc7ca21f77c0948c866c9624e4fcda1339d30eb10ba76bdb52f09c7b"}
  - {path: data/BrainImages_test/brain_test_42.png, subject: sagittal, sha256: "4a2e976e6899a74e2f10ca7b3116c2c8a5620c0ea2631c46f9aa36470084d587"}
  - {path: data/BrainImages_test/brain_test_43.png, subject: sagittal, sha256: "a4bb5af7d8fe522b479554378fd9dd6bef9d9d9f865d98d7c99b9f0acb8b93a4"}
  - {path: data/BrainImages_test/brain_test_44.png, subject: sagittal, sha256: "5a4d975f22757098f9a6743c6dd4586eb2e2677834c03c56b7f27c2b06304b10"}
  - {path: data/BrainImages_test/brain_test_45.png, subject: sagittal, sha256: "fb78ee85c92be46e51d9f1286c2dcecee140baa2a11421a1922f8fd44bd5c1f3"}
  - {path: data/BrainImages_test/brain_test_46.png, subject: sagittal, sha256: "290e46b2cebf709e73c8e2ba915f71d4896edf87eddf25d7949d0a7196f37f81"}
  - {path: data/BrainImages_test/brain_test_47.png, subject: sagittal, sha256: "b796e535fd916cd9de095052bcf406031285e10cc3e24518b552b1ffa17246ad"}
  - {path: data/BrainImages_test/brain_test_48.png, subject: sagittal, sha256: "4997892afea15e097971f42f384a6ac99817feb61a36f3e35b29b0a3731440eb"}
  - {path: data/BrainImages_test/brain_test_49.png, subject: sagittal, sha256: "30f8eb0f08211b775afb25e55df3414c0aa850d9b8e627a45a7f78be026eefc5"}
  - {path: data/BrainImages_test/brain_test_50.png, subject: sagittal, sha256: "592937ba703597a7edb667cc86812be2f191146594e960fd40939e32394a394e"}
  - {path: sampling_matrix/mask_10.mat, sha256: "107e1550e7d1a529f90f99eaa1993961b741293a384ec992b6b9bee227ac773e"}
  - {path: sampling_matrix/mask_20.mat, sha256: "88917e951cc396936b9e5cedeb3c88055f2e54c831f72a00699066f00e11963c"}
  - {path: sampling_matrix/mask_30.mat, sha256: "f5ec50ae5f637301ce054016af44a534dc449e9ca7b4dbbab717b17204c51e12"}
  - {path: sampling_matrix/mask_40.mat, sha256: "7fac649ddbfa786e98747a3dc7e84286c19ac17d1e07e961f534231611319856"}
  - {path: sampling_matrix/mask_50.mat, sha256: "bd3d41daaf760d757323ab9f7d65bf3ca953c17ef7b8f05f096f4989b5624b26"}
