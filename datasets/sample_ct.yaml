title: The two CT slices of `sample`
licence: as in pydicom
size: [256, 256]
subtract_minimum: true
order: listed
splits:
  test: [spine, skull]
files:
  - {package: pydicom, path: data/test_files/CT_small.dcm, subject: spine}
  - {package: pydicom, path: data/test_files/J2K_pixelrep_mismatch.dcm, subject: skull}
