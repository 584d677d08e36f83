title: Your own copy of fastMRI's single-coil knee files
licence: apply at fastmri.med.nyu.edu
credit: Zbontar et al. 2018, NYU fastMRI
layout: fastmri
folder: fastmri
size: [320, 320]
filled: 0.12
limit: {train: 180, validation: 20, test: 20}
