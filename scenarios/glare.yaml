# A low sun in a clear sky, and a dusty lens.
scenario: b737_wind
light:
  sun_elevation_deg: 10
  cloud_cover: 0
camera:
  flare: 0.08
