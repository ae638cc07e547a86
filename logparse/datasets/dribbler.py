"""Who is dribbling."""

from dribblecast_jit import Array
from logparse.formats import frames as f
from logparse.jit import kernel
from logparse.physics.state import MAX_DRIBBLE_DISTANCE, length

NOBODY = -1


@kernel
def follow_dribbler(
    ball: Array, reals: Array, present: Array, reach: Array, current: int, out: Array
) -> None:
    """Write the dribbler's slot for each frame, given the dribbler of the frame before.

    He is the player nearest the ball from the frame in which it is in his reach, for as long as
    he stays nearest and within 5 m. Of two equally near players, the lower slot counts.
    """
    for i in range(len(ball)):
        nearest, least = NOBODY, MAX_DRIBBLE_DISTANCE
        for slot in range(f.SLOTS):
            if present[i, slot]:
                gap = length(reals[i, slot, f.X] - ball[i, 0], reals[i, slot, f.Y] - ball[i, 1])
                if gap < least:
                    nearest, least = slot, gap
        if nearest == NOBODY or (nearest != current and least > reach[i, nearest]):
            nearest = NOBODY
        out[i] = current = nearest
