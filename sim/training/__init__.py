"""An update: pending rows pass through the defenses into the policy."""
