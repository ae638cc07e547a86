"""The layout of the vector in which kernels build an answer. It begins with three probabilities."""

CHOICE, RESTARTS, DRIBBLING, POWER, ANGLE, NEXT_PLAYER = range(3, 9)
NEXT_BALL = NEXT_PLAYER + 2
ANSWER_SIZE = NEXT_BALL + 2

PRIOR = ANSWER_SIZE
"""The encoder's three probabilities."""
EVIDENCE = PRIOR + 3
"""Three rows of three: the encoder's floored log scores, and what each graph adds to them."""
SIDE = EVIDENCE + 9
"""The sign that the features were mirrored by."""
ANSWER_ROOM = SIDE + 1
