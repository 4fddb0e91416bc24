# The benchmark's hangar, camera and defects, with a lamp and the adaptive policy.
scenario: b737_hangar
policy: adaptive
lamp:
  candela: 7500
adaptive:
  extra_time: 1.25
survey:
  max_flight_s: 1780
