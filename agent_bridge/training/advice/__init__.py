"""Learning how the dribbler meets a defender, and the best response to that."""
