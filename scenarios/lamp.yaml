# Dusk, with a lamp of 10,000 lumens on the drone.
scenario: dusk
lamp:
  candela: 4800
