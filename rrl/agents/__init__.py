"""Learning rules and exploration."""
