title: Scans and photographs that come with this project's dependencies; MRI first
licence: as in matplotlib, pydicom and scikit-image
size: [192, 160]
order: listed
splits:
  test: [head, abdomen, spine, skull, camera, astronaut]
files:
  - {package: matplotlib, path: mpl-data/sample_data/s1045.ima.gz, subject: head}
  - {package: pydicom, path: data/test_files/examples_overlay.dcm, subject: abdomen}
  - {package: pydicom, path: data/test_files/CT_small.dcm, subject: spine}
  - {package: pydicom, path: data/test_files/J2K_pixelrep_mismatch.dcm, subject: skull}
  - {package: skimage, path: data/camera.png, subject: camera}
  - {package: skimage, path: data/astronaut.png, subject: astronaut}
