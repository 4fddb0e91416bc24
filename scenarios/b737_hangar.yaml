# A 737-300 under a hangar's strip lights, in still air.
light:
  place: hangar
wind:
  speed_mps: 0
