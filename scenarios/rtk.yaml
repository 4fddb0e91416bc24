# The drone steers, and places its findings, by an RTK fix.
scenario: b737_wind
drone:
  positioning: rtk
cover:
  margin_m: 0.06
