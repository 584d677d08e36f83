title: The two MRI slices of sample behind four simulated coils, with a smooth phase and a little noise
stands_in_for: measured k-space
licence: as in matplotlib and pydicom
kspace: {simulated_coils: 4}
size: [64, 64]
order: listed
splits:
  test: [head, abdomen]
files:
  - {package: matplotlib, path: mpl-data/sample_data/s1045.ima.gz, subject: head}
  - {package: pydicom, path: data/test_files/examples_overlay.dcm, subject: abdomen}
