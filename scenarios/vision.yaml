# A visual fix in the hangar. It drifts, so the drone stands further off.
scenario: b737_hangar
drone:
  positioning: vision
survey:
  clearance_m: 1.2
cover:
  margin_m: 0.2
