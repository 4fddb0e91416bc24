# A worn gimbal, whose shake blurs the photos.
scenario: b737_wind
drone:
  jitter_deg: 0.2
