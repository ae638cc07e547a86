"""The defender's best response to the dribbler."""
