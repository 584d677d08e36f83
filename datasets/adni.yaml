title: Your own copy of ADNI, as the authors' .mat or a folder of NIfTI volumes
licence: apply at adni.loni.usc.edu
credit: the Alzheimer's Disease Neuroimaging Initiative
layout: adni
folder: adni
size: [192, 160]
filled: 0.12
limit: {train: 300, test: 21}
