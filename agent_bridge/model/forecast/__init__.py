"""The next second: likely paths of ball and dribbler, whether he lets go, and to whom."""
