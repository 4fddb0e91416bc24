# The apron in a gusty 9 m/s wind.
scenario: b737_wind
wind:
  speed_mps: 9
