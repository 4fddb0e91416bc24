"""Named scenarios, the schema that composes their settings, and reading both."""
