# A rolling shutter behind a lens with barrel distortion.
scenario: b737_wind
camera:
  readout_s: 0.033
  distortion: [-0.11, 0.014]
