# A 737-300 on an apron under broken cloud, in a gusty 6 m/s wind.
light:
  place: apron
wind:
  speed_mps: 6
cover:
  margin_m: 0.03
