"""Our planner: continuous set cover, then a tour by flight time."""
