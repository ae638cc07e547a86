"""From logs to rows of dribbles, and to what a defender would have seen of them."""
