"""Files that a team copies into its own code."""
