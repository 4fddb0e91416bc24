# A Mavic 3 Enterprise: 20 MP, RTK, and a gimbal that looks up only 35 degrees.
scenario: b737_wind
camera:
  preset: mavic3e
drone:
  preset: mavic3e
survey:
  resolution_mm: 1
cover:
  margin_m: 0.06
