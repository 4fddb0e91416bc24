# Overcast, with beads of rain on the skin and drops on the lens.
scenario: b737_wind
light:
  cloud_cover: 1
  lux: 5000
rain:
  drops_per_m2: 1500
  lens_drops: 6
