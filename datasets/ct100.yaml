# Six of the 100 files repeat another's pixels and are left out. Subjects are the archive's de-identified PatientIDs.
title: Chest CT slices from TCGA-LUAD and TCGA-LUSC (CT100)
licence: CC BY 3.0
credit: Albertina et al. 2016, doi:10.7937/K9/TCIA.2016.JGNIHEP5; TCGA-LUSC; Clark et al. 2013 (TCIA)
size: [256, 256]
subtract_minimum: true
folder: ct100
url: https://raw.githubusercontent.com/ChrisKalahiki/CT-Image-Analysis-using-DWT/5466f73c391dcec361626d60a02834ca1393f9b8/
splits:
  train: [TCGA-17-Z034, TCGA-17-Z011, TCGA-60-2695, TCGA-17-Z054, TCGA-17-Z039, TCGA-17-Z045, TCGA-17-Z021,
    TCGA-60-2715, TCGA-17-Z058, TCGA-17-Z029, TCGA-17-Z043, TCGA-17-Z031, TCGA-51-6867, TCGA-17-Z053, TCGA-17-Z050,
    TCGA-17-Z052, TCGA-34-5231, TCGA-17-Z059, TCGA-60-2725, TCGA-50-6594, TCGA-60-2696, TCGA-60-2716, TCGA-17-Z028,
    TCGA-34-5236, TCGA-92-8065, TCGA-92-7341, TCGA-50-6595, TCGA-38-6178, TCGA-92-7340, TCGA-17-Z036, TCGA-17-Z017,
    TCGA-50-6591, TCGA-50-5044, TCGA-60-2721, TCGA-17-Z013, TCGA-50-6673, TCGA-17-Z019, TCGA-17-Z048, TCGA-17-Z051,
    TCGA-34-A5IX, TCGA-51-4079]
  validation: [TCGA-34-8455, TCGA-92-8064, TCGA-50-8460, TCGA-51-4080, TCGA-60-2723]
  test: [TCGA-50-8459, TCGA-60-2722, TCGA-17-Z062, TCGA-60-2724, TCGA-50-5942, TCGA-34-5234, TCGA-92-8063,
    TCGA-50-6592]
files:
  - {path: dicom_dir/ID_0000_AGE_0060_CONTRAST_1_CT.dcm, subject: TCGA-17-Z034, sha256: "8b3196a3cda42903c8f58cee42fcac2390e974bb2353e450be816a3051a53b0b"}
  - {path: dicom_dir/ID_0001_AGE_0069_CONTRAST_1_CT.dcm, subject: TCGA-17-Z011, sha256: "9277af0732d3ba6264f436a69d232f10ee621cf1712d683ae71401a5a164ee13"}
  - {path: dicom_dir/ID_0002_AGE_0074_CONTRAST_1_CT.dcm, subject: TCGA-60-2695, sha256: "1327bc747b9af5ce2308da44cb64bc5c0c25429725e3715e70fc78eb916868fa"}
  - {path: dicom_dir/ID_0003_AGE_0075_CONTRAST_1_CT.dcm, subject: TCGA-17-Z054, sha256: "fc0c4e1dad729f3956861c1f088dc252cc50cd621e8d3d939b736a1ede217411"}
  - {path: dicom_dir/ID_0004_AGE_0056_CONTRAST_1_CT.dcm, subject: TCGA-17-Z039, sha256: "d7433a1f0c8aa4478f89b49a92969fbb4ed7802a0549adf8f36e908c148e0801"}
  - {path: dicom_dir/ID_0005_AGE_0048_CONTRAST_1_CT.dcm, subject: TCGA-17-Z045, sha256: "42fe24576b16388a2a8aa4e724cb77eb6bb10f99783bc27a31861f2f2a736e59"}
  - {path: dicom_dir/ID_0007_AGE_0061_CONTRAST_1_CT.dcm, subject: TCGA-17-Z021, sha256: "4db0a7f60fd12eff493029a2201ba8e73821578c5d04c790c8bff75a6b5b992d"}
  - {path: dicom_dir/ID_0008_AGE_0051_CONTRAST_1_CT.dcm, subject: TCGA-60-2715, sha256: "b3df7590842a257af381f1c2b063dc91381f13cc33d82282e1d553f1bf036a48"}
  - {path: dicom_dir/ID_0009_AGE_0048_CONTRAST_1_CT.dcm, subject: TCGA-17-Z045, sha256: "10e9e2226e72d2dc9c172d8f11cb117bf5ec1ff5c27e30240d5684d3f92ec0be"}
  - {path: dicom_dir/ID_0010_AGE_0060_CONTRAST_1_CT.dcm, subject: TCGA-17-Z058, sha256: "3e293f8063ce825f1a1fdfc542b7120a45ebe4f50cd7296824edd556a69d1ee5"}
  - {path: dicom_dir/ID_0011_AGE_0061_CONTRAST_1_CT.dcm, subject: TCGA-17-Z021, sha256: "e134180d5a685bf744da31b5137d464332dbabe8fc0dde4c603f4cb62fabcf5a"}
  - {path: dicom_dir/ID_0012_AGE_0061_CONTRAST_1_CT.dcm, subject: TCGA-17-Z034, sha256: "28151561c8d19ede0058e7bbdd1d74ed7f3be15d88fce73f8d1d4c8779f18e06"}
  - {path: dicom_dir/ID_0014_AGE_0071_CONTRAST_1_CT.dcm, subject: TCGA-17-Z029, sha256: "70a9a49abda0ba117c7a716b39e56643add767943b38149c5a97467a2ec33bee"}
  - {path: dicom_dir/ID_0015_AGE_0061_CONTRAST_1_CT.dcm, subject: TCGA-17-Z043, sha256: "f2d7875a5dd234cfa523e4f55eb247fa60528ac8f8848cc2757f107fec9f2f7d"}
  - {path: dicom_dir/ID_0016_AGE_0063_CONTRAST_1_CT.dcm, subject: TCGA-17-Z031, sha256: "f35ec4bc9ecd9789cb62f43efbe202b368b96590b7364a0814b77051ae76b291"}
  - {path: dicom_dir/ID_0017_AGE_0060_CONTRAST_1_CT.dcm, subject: TCGA-17-Z034, sha256: "5bb08f6a6c8437ebd1d85cdaf9c88d8885650c8d6763a82e8a69380995237c99"}
  - {path: dicom_dir/ID_0018_AGE_0074_CONTRAST_1_CT.dcm, subject: TCGA-51-6867, sha256: "dfcb48521886ca2af40ced99b7a70be8ae57572bb601a764f37f5ea94e63cb8f"}
  - {path: dicom_dir/ID_0019_AGE_0070_CONTRAST_1_CT.dcm, subject: TCGA-17-Z053, sha256: "f09a2c26c02a8deaf4b04d2ed8c3647de7e4e6f6f5c99492369e8732d0dfee5b"}
  - {path: dicom_dir/ID_0020_AGE_0066_CONTRAST_1_CT.dcm, subject: TCGA-17-Z050, sha256: "015434014bbf43126eda264aa1104147a6cc24959246633da14c2ba640723a36"}
  - {path: dicom_dir/ID_0021_AGE_0067_CONTRAST_1_CT.dcm, subject: TCGA-17-Z052, sha256: "9c225026fdd154a383bd810d68192f5aa9710369eececd5b8c7e17a375be4b1f"}
  - {path: dicom_dir/ID_0022_AGE_0074_CONTRAST_1_CT.dcm, subject: TCGA-34-5231, sha256: "21e043e07c5920aa3a3e9e92a22c655c179f1061d40bca99f8b1281522500a29"}
  - {path: dicom_dir/ID_0023_AGE_0061_CONTRAST_1_CT.dcm, subject: TCGA-17-Z059, sha256: "3f0145f1f7068892a46ea3589f3274720bad2cde3d0ad9be1568656232e108e0"}
  - {path: dicom_dir/ID_0024_AGE_0060_CONTRAST_1_CT.dcm, subject: TCGA-17-Z058, sha256: "93f1f668272bc0b9a77487af23b38197a25fc52d3368c20e360f65849dd65e18"}
  - {path: dicom_dir/ID_0025_AGE_0074_CONTRAST_1_CT.dcm, subject: TCGA-60-2725, sha256: "9826e7c9c7ed01168d7a80150246445d15fd03d9a6f15addfffba6e18fe44f0d"}
  - {path: dicom_dir/ID_0026_AGE_0070_CONTRAST_1_CT.dcm, subject: TCGA-17-Z053, sha256: "25021e3c0b1fdc10efc2799ab7c81415b3f4ec516228b36b1f63875db891fe6e"}
  - {path: dicom_dir/ID_0027_AGE_0064_CONTRAST_1_CT.dcm, subject: TCGA-17-Z031, sha256: "d4f9f15cb71e344df8ad86cfd5832ce5b0aeaee39f9d4ef0fd713d25080e3d5e"}
  - {path: dicom_dir/ID_0028_AGE_0074_CONTRAST_1_CT.dcm, subject: TCGA-51-6867, sha256: "1ca513641dd242c4ea4bfd9c4e22c02a56fc822fb2c908a1ccf88074e0e7ff4e"}
  - {path: dicom_dir/ID_0029_AGE_0078_CONTRAST_1_CT.dcm, subject: TCGA-50-6594, sha256: "9136d123830c9908a59f06e9fc107a101567021f473b289e008c7c7a59cc5fa3"}
  - {path: dicom_dir/ID_0030_AGE_0076_CONTRAST_1_CT.dcm, subject: TCGA-60-2696, sha256: "bf439fd7229c8e743f5fd1cae410ff1fbea9eca5a2dbb83072dce527976d208f"}
  - {path: dicom_dir/ID_0031_AGE_0039_CONTRAST_1_CT.dcm, subject: TCGA-60-2716, sha256: "a4a45bb9c518bb7c96532d7f842db3fed80fb8704131411e4eb313a5a4f488bb"}
  - {path: dicom_dir/ID_0032_AGE_0061_CONTRAST_1_CT.dcm, subject: TCGA-17-Z043, sha256: "c90743a81f7297b703a83f4a26f67fae8c1ae9593ed388f1aab93f1c815039bc"}
  - {path: dicom_dir/ID_0033_AGE_0071_CONTRAST_1_CT.dcm, subject: TCGA-17-Z028, sha256: "c04803f6b3e06541f706fa12d659a3378ffc8f11ccb32c6262f7bd5f75ccee50"}
  - {path: dicom_dir/ID_0035_AGE_0059_CONTRAST_1_CT.dcm, subject: TCGA-34-5236, sha256: "d633a3ae5d7131cb89a9ec0f166c66195ab24739f6dffd7354de1db8ea940efc"}
  - {path: dicom_dir/ID_0036_AGE_0074_CONTRAST_1_CT.dcm, subject: TCGA-92-8065, sha256: "d363913a1bb5790b1ad47a9591b0487e4c9c275ae58784404f0d088ee451500f"}
  - {path: dicom_dir/ID_0037_AGE_0074_CONTRAST_1_CT.dcm, subject: TCGA-92-8065, sha256: "81cd032eb38f540a57c9f8ccb83386c2a8ddfa1c3e90b29b4cee2d04ede60625"}
  - {path: dicom_dir/ID_0038_AGE_0071_CONTRAST_1_CT.dcm, subject: TCGA-92-7341, sha256: "55ccdc3758550bb75ace3b254857c2fc8cb4085c356df3d5d626580681707099"}
  - {path: dicom_dir/ID_0039_AGE_0074_CONTRAST_1_CT.dcm, subject: TCGA-50-6595, sha256: "61bdc1cbe3c3dbd97ad500581bf7ec9d9bdaeb1051c1a24bc160ce6907f4fd69"}
  - {path: dicom_dir/ID_0040_AGE_0069_CONTRAST_1_CT.dcm, subject: TCGA-38-6178, sha256: "aab7e54c91b9a9632831d082b8c9aedc6397300664cad3cea36a1668f84be785"}
  - {path: dicom_dir/ID_0041_AGE_0045_CONTRAST_1_CT.dcm, subject: TCGA-92-7340, sha256: "82d86df4739fd46dd1ff46ff8a811a6fb69f73144335145123e948d893c37bf1"}
  - {path: dicom_dir/ID_0042_AGE_0071_CONTRAST_1_CT.dcm, subject: TCGA-17-Z028, sha256: "4b7a0015ea4c039048d453d098a26599ce4029a89fedfbe76cf28592e370ddea"}
  - {path: dicom_dir/ID_0043_AGE_0069_CONTRAST_1_CT.dcm, subject: TCGA-38-6178, sha256: "cc16cd1c87ec3381316d2b2218777e4bfa6087d2df2a0aeda596c52882f27fef"}
  - {path: dicom_dir/ID_0044_AGE_0072_CONTRAST_1_CT.dcm, subject: TCGA-17-Z036, sha256: "9bf95ac144662ec348ccc301a813936996f4c6e5de135a2b0d8e07e950080ca6"}
  - {path: dicom_dir/ID_0045_AGE_0074_CONTRAST_1_CT.dcm, subject: TCGA-92-8065, sha256: "96d5f1e9a8b56e0e01dc945a6fd8ffd2a8b685d11a4106a321fd40224cbebaa4"}
  - {path: dicom_dir/ID_0046_AGE_0072_CONTRAST_1_CT.dcm, subject: TCGA-17-Z036, sha256: "e008acee98331e1c3fce5e73a41e8d68c05e6233cf90dc18b12fee7efe527797"}
  - {path: dicom_dir/ID_0047_AGE_0069_CONTRAST_1_CT.dcm, subject: TCGA-17-Z011, sha256: "4603f7fa82585c495a78b58ea12f43204cf2239538ed374959c9aa94b57c4546"}
  - {path: dicom_dir/ID_0048_AGE_0077_CONTRAST_1_CT.dcm, subject: TCGA-17-Z017, sha256: "9380f1878e2bbf7e06a279ca430f37df571b9d5fc4435b38f4b1c481fe6aa71f"}
  - {path: dicom_dir/ID_0049_AGE_0061_CONTRAST_1_CT.dcm, subject: TCGA-17-Z021, sha256: "fe959ebf53fba8ee4ccb8e769fe7bef229694261f26c0a863d404401a2cdd8aa"}
  - {path: dicom_dir/ID_0050_AGE_0074_CONTRAST_0_CT.dcm, subject: TCGA-50-6595, sha256: "a68c8f178f3ca140c27a93b9b673bd70a64d626b58845559989004e9e5e0b924"}
  - {path: dicom_dir/ID_0051_AGE_0063_CONTRAST_0_CT.dcm, subject: TCGA-50-6591, sha256: "bab7a6c9118c292f5c236165136aec9efcfaa03227de4a61702a6a116f6f0fc9"}
  - {path: dicom_dir/ID_0052_AGE_0072_CONTRAST_0_CT.dcm, subject: TCGA-50-5044, sha256: "19e37b09ada457cd40aee4bc1395cfdc56f0cbeb85445f732bf12f60f6035d9a"}
  - {path: dicom_dir/ID_0053_AGE_0073_CONTRAST_0_CT.dcm, subject: TCGA-60-2721, sha256: "744183c56669398d888f179e9d589ed18963cc99827595061473770cafd82e4a"}
  - {path: dicom_dir/ID_0054_AGE_0082_CONTRAST_0_CT.dcm, subject: TCGA-17-Z013, sha256: "48a5ac7ccf88cc298152d400232975375dfcc4992a696ba82ff9fd0cb37e15dc"}
  - {path: dicom_dir/ID_0055_AGE_0071_CONTRAST_0_CT.dcm, subject: TCGA-17-Z028, sha256: "e2eeaee3c06f0174588ad8e8baeed44e029ed1d259c6e629a1a33e50463b6c5c"}
  - {path: dicom_dir/ID_0056_AGE_0083_CONTRAST_0_CT.dcm, subject: TCGA-50-6673, sha256: "5196bab5a5fa0f46af515f8a736739c5ce5cbd1d1460758016ea169ef6dbfd77"}
  - {path: dicom_dir/ID_0057_AGE_0049_CONTRAST_0_CT.dcm, subject: TCGA-17-Z019, sha256: "ede0eb1a64caaec2396f3a5e6c40ca5f28ed76a7bad00265fbd1baef99c994db"}
  - {path: dicom_dir/ID_0058_AGE_0082_CONTRAST_0_CT.dcm, subject: TCGA-17-Z048, sha256: "a822d1007f4898845bc7b973906bdd143efa8461ad8c3df69905714e22915b63"}
  - {path: dicom_dir/ID_0059_AGE_0074_CONTRAST_0_CT.dcm, subject: TCGA-17-Z051, sha256: "fcee8424658ad4450ab9dac71d1e910e932c9eacf23a2360ecf07ede86d62fcb"}
  - {path: dicom_dir/ID_0060_AGE_0080_CONTRAST_0_CT.dcm, subject: TCGA-34-A5IX, sha256: "c999e6445141e867a72dc0377c3910ce479157b9c3a191b23a6bb9cdd1fff965"}
  - {path: dicom_dir/ID_0061_AGE_0074_CONTRAST_0_CT.dcm, subject: TCGA-50-6595, sha256: "30b78491022f512bb289c276010f7b18b2217d7bb689fdf9ae97774183758ced"}
  - {path: dicom_dir/ID_0062_AGE_0067_CONTRAST_0_CT.dcm, subject: TCGA-34-8455, sha256: "e29c157e1b7f6135a615589cb8af4f3818341aa38c2f60c0474066c203e8dbe6"}
  - {path: dicom_dir/ID_0063_AGE_0073_CONTRAST_0_CT.dcm, subject: TCGA-51-4079, sha256: "b9ad3d9fed09479b4e7aff066f65d40c94d6b5fb19bccee2e8e6ee84b07def0f"}
  - {path: dicom_dir/ID_0064_AGE_0058_CONTRAST_0_CT.dcm, subject: TCGA-92-8064, sha256: "39bc473fd026d851666966477e4be0d66d024f2bb2ff5017dd782ac9a3c6fd6f"}
  - {path: dicom_dir/ID_0065_AGE_0082_CONTRAST_0_CT.dcm, subject: TCGA-17-Z048, sha256: "2b5d6b35e851fa7387e7fefdab5a30f22fe9f3fd7088e6e79ecdba9680010e70"}
  - {path: dicom_dir/ID_0067_AGE_0060_CONTRAST_0_CT.dcm, subject: TCGA-17-Z058, sha256: "d4d508c453f6b28201fa37458bfedf17d3d5dfb57f58661b097d29c830b89401"}
  - {path: dicom_dir/ID_0068_AGE_0072_CONTRAST_0_CT.dcm, subject: TCGA-51-6867, sha256: "39bfcb4885a5e30da8af355bdcd7d27432d4f75c0fdf33ab319d7eeb94a11e6e"}
  - {path: dicom_dir/ID_0069_AGE_0074_CONTRAST_0_CT.dcm, subject: TCGA-17-Z051, sha256: "94856f42bb4b97d8663059dad1e6c30d1b23e8e7346e4ffc094e2a8225f78f1f"}
  - {path: dicom_dir/ID_0070_AGE_0074_CONTRAST_0_CT.dcm, subject: TCGA-50-8460, sha256: "6efad88949458a4cb2f3444be5a409f80555dd8619f009939822214de85f6a72"}
  - {path: dicom_dir/ID_0071_AGE_0065_CONTRAST_0_CT.dcm, subject: TCGA-51-4080, sha256: "046103bc85c28d8cf2abec5283437303f4ae7c0aeb6a0053163c3fbb03579e30"}
  - {path: dicom_dir/ID_0072_AGE_0060_CONTRAST_0_CT.dcm, subject: TCGA-17-Z058, sha256: "fe79992207243373a911a32ceef9db63c436912d5b8aa66a0234eb5c07aba4ed"}
  - {path: dicom_dir/ID_0073_AGE_0074_CONTRAST_0_CT.dcm, subject: TCGA-60-2723, sha256: "30fa0d4b8a19f6e3d00f5beb6ee9686dc494bfcba9a45dcace71d9aba27b5e53"}
  - {path: dicom_dir/ID_0074_AGE_0074_CONTRAST_0_CT.dcm, subject: TCGA-50-8460, sha256: "d0a2de87075b48f2f9ee401e16610bcd7d62678aed414cbd7763f3e85fb23059"}
  - {path: dicom_dir/ID_0075_AGE_0080_CONTRAST_0_CT.dcm, subject: TCGA-34-A5IX, sha256: "0937ce0fb127e0691eb6b9acff93fd30e7a56bbabed95a75ef3d141ac585cb90"}
  - {path: dicom_dir/ID_0076_AGE_0068_CONTRAST_0_CT.dcm, subject: TCGA-50-8459, sha256: "19de417748f3c43792a615fdd46d6c42e86c2782d789de19717a206a7dac3a01"}
  - {path: dicom_dir/ID_0077_AGE_0074_CONTRAST_0_CT.dcm, subject: TCGA-50-8460, sha256: "223f7f32243d0fd5b951546a1471d9bd30122ef26de7be41d1196f586961d6d0"}
  - {path: dicom_dir/ID_0078_AGE_0066_CONTRAST_0_CT.dcm, subject: TCGA-60-2722, sha256: "5b548db65749045014872b88c4a7f8bf2149d82a1f9a37ec6da7e0144ed67143"}
  - {path: dicom_dir/ID_0079_AGE_0071_CONTRAST_0_CT.dcm, subject: TCGA-17-Z062, sha256: "16d31e399bc087251c8249b5ebf8dc87a0522bd479685fa18e0f4dcbc08119cf"}
  - {path: dicom_dir/ID_0080_AGE_0070_CONTRAST_0_CT.dcm, subject: TCGA-17-Z053, sha256: "1820174f780bfb3f4d505abe50605dcf7682d32288021a52f07d00442a74a494"}
  - {path: dicom_dir/ID_0081_AGE_0058_CONTRAST_0_CT.dcm, subject: TCGA-92-8064, sha256: "30f06ba0622d1e59a3689585be7496de0d77cfcae3f3ab07264e19fb8b0e04a1"}
  - {path: dicom_dir/ID_0082_AGE_0047_CONTRAST_0_CT.dcm, subject: TCGA-60-2724, sha256: "e04f8dd7e456289524d4243a2e7fdc0587276d7466f4b488d9a16e865842a7c4"}
  - {path: dicom_dir/ID_0083_AGE_0082_CONTRAST_0_CT.dcm, subject: TCGA-17-Z013, sha256: "8312ac61ff2ec26aed2dd9278175b2b63a5c567e15cab88fd530b9e5e3906dae"}
  - {path: dicom_dir/ID_0084_AGE_0067_CONTRAST_0_CT.dcm, subject: TCGA-17-Z050, sha256: "d15e8fb096845684742d084c4c6cde28486bb328656b656bc3af852f115a2d1f"}
  - {path: dicom_dir/ID_0086_AGE_0073_CONTRAST_0_CT.dcm, subject: TCGA-51-4079, sha256: "de29c05c9493c2e2084d6dcf227fe9317c1f7eadcdb3765d6eccf312272c8f14"}
  - {path: dicom_dir/ID_0087_AGE_0044_CONTRAST_0_CT.dcm, subject: TCGA-92-7340, sha256: "5cc4d7a7512392c474da5533fdb4a57771801ff5c0ef07ae9353cbb74c24ca9c"}
  - {path: dicom_dir/ID_0088_AGE_0067_CONTRAST_0_CT.dcm, subject: TCGA-50-5942, sha256: "7f670cd0fb54dd0eed09087fc92735d2b38d9b6b6ddc26e6854224136635b224"}
  - {path: dicom_dir/ID_0089_AGE_0071_CONTRAST_0_CT.dcm, subject: TCGA-34-5234, sha256: "cad40f233368403c1ee5a15eb88be9cd6d5888990590e2bf52b0e343a26ce26c"}
  - {path: dicom_dir/ID_0090_AGE_0067_CONTRAST_0_CT.dcm, subject: TCGA-50-5942, sha256: "29d9b94cca118c34f9a9807e8ce3f9ef5d40b1c5fe1568decd5646849c03e3cf"}
  - {path: dicom_dir/ID_0091_AGE_0072_CONTRAST_0_CT.dcm, subject: TCGA-34-5231, sha256: "a2125d9e96e3aed1ea9fb921abaa34e9f664824089c4af4f565f36233bc7cfbf"}
  - {path: dicom_dir/ID_0092_AGE_0072_CONTRAST_0_CT.dcm, subject: TCGA-34-5231, sha256: "5b600d2020ede68f4659df2a81af014be5809495f2428f68fcd40e6d470a531f"}
  - {path: dicom_dir/ID_0093_AGE_0067_CONTRAST_0_CT.dcm, subject: TCGA-50-5942, sha256: "609a5b1ea6c128f6aca0bbd4c4988e44ed51b830dc0990f2b0c6533c477d48b8"}
  - {path: dicom_dir/ID_0094_AGE_0052_CONTRAST_0_CT.dcm, subject: TCGA-92-8063, sha256: "71486197e73b30edd5e3ea41c0c428eb8191aea0968fecf6a9210bff46f80b08"}
  - {path: dicom_dir/ID_0095_AGE_0071_CONTRAST_0_CT.dcm, subject: TCGA-50-6592, sha256: "cc93fb83fab1b8e49b1f66abcff147d61b75b94975da26d0cd514e685e4e7d08"}
  - {path: dicom_dir/ID_0096_AGE_0083_CONTRAST_0_CT.dcm, subject: TCGA-50-6673, sha256: "358ce4bb3f03bb460879389fc83b45ce9bf6a4525b4dbc07b3ccd5a8de611af6"}
  - {path: dicom_dir/ID_0097_AGE_0060_CONTRAST_0_CT.dcm, subject: TCGA-17-Z058, sha256: "3b69c3bf26b95b598d19384b4543be7e20a823e08b9e6b23fab62d1d09e56bbd"}
  - {path: dicom_dir/ID_0098_AGE_0061_CONTRAST_0_CT.dcm, subject: TCGA-17-Z059, sha256: "05757e5c3528e48c16b6a0017589a5005e18297b5f908b3ca2a57950fb3ad85f"}
