"""The scouting report."""
