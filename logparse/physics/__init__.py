"""The simulator's physics: the state, its parameters, one step forward, and its inverse."""
