"""From a visit's traffic to a script."""
