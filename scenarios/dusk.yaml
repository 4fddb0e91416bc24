# After sunset. Automatic exposure trades blur against noise.
scenario: b737_wind
light:
  sun_elevation_deg: 1
  cloud_cover: 1
  lux: 100
camera:
  exposure: auto
