"""What runs on a node, and what travels between it and the manager."""
