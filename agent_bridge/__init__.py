"""dribblecast: predicts what the opponent on the ball will do next."""

__version__ = "0.1.0"
