"""dribblecast: predicts what the opponent on the ball will do next."""

__version__ = "0.2.0"
