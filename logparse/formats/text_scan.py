"""The numba scanner for the `show` lines of text logs.

Memory safety rests on one rule: the text ends with a line feed, and the position only moves past
a byte that was matched and is not a line feed. A mismatch jumps to that last byte, where every
later match fails too, so errors need no checks of their own until the line's end.
"""

import numpy as np

from dribblecast_jit import Array, helper, i64, inline, u64
from logparse.formats import frames as f
from logparse.jit import kernel

DONE, OTHER_LINE, DAMAGED_LINE = range(3)

_LF, _CR, _TAB, _SPACE, _OPEN, _CLOSE, _MINUS, _PLUS, _DOT, _ZERO = b"\n\r\t ()-+.0"
_A, _B, _C, _E, _F, _G, _H, _L, _M, _O, _P, _R, _S, _V, _W, _X = b"abcefghlmoprsvwx"
_LOWER_CASE = 0x20
_MAX_DIGITS = 18
_TENTHS = 10.0 ** -np.arange(_MAX_DIGITS + 1)
_MAX_INTEGER = 2**31 - 1
_MAX_REAL = 1e30
_MOTION_FIELDS = 6


@inline
def _at(text: Array, i: int) -> int:
    return i64(text[u64(i)])


@inline
def _skip_spaces(text: Array, i: int) -> int:
    while _at(text, i) == _SPACE:
        i += 1
    return i


@inline
def _expect(text: Array, i: int, byte: int) -> int:
    i = _skip_spaces(text, i)
    return i + 1 if _at(text, i) == byte else len(text) - 1


@inline
def _digits(text: Array, i: int, value: int) -> tuple[int, int]:
    while True:
        digit = _at(text, i) - _ZERO
        if u64(digit) > u64(9):
            return value, i
        value = value * 10 + digit
        i += 1


@inline
def _integer(text: Array, i: int) -> tuple[int, int]:
    start = _skip_spaces(text, i)
    value, i = _digits(text, start, 0)
    if i == start or i - start > 10 or value > _MAX_INTEGER:
        return 0, len(text) - 1
    return value, i


@helper
def _exponent(text: Array, i: int, value: float) -> tuple[float, int]:
    negative = _at(text, i) == _MINUS
    if negative or _at(text, i) == _PLUS:
        i += 1
    power, i = _integer(text, i)
    value *= 10.0 ** float(-power if negative else power)
    return value, i if value < _MAX_REAL else len(text) - 1


@inline
def _real(text: Array, i: int) -> tuple[float, int]:
    i = _skip_spaces(text, i)
    negative = _at(text, i) == _MINUS
    start = i + negative
    mantissa, i = _digits(text, start, 0)
    count, decimals = i - start, 0
    if _at(text, i) == _DOT:
        start = i + 1
        mantissa, i = _digits(text, start, mantissa)
        decimals = i - start
    if not 0 < count + decimals <= _MAX_DIGITS:
        return 0.0, len(text) - 1
    value = mantissa * _TENTHS[u64(decimals)]
    if _at(text, i) | _LOWER_CASE == _E:
        value, i = _exponent(text, i + 1, value)
    if _at(text, i) > _CLOSE:  # "1.2.3" or "1-2" must not pass as two numbers
        return 0.0, len(text) - 1
    return -value if negative else value, i


@inline
def _reals(text: Array, i: int, out: Array, first: int, most: int) -> tuple[int, int]:
    """Read numbers up to the next bracket."""
    count = 0
    while count < most:
        i = _skip_spaces(text, i)
        if _at(text, i) <= _CLOSE:
            break
        out[u64(first + count)], i = _real(text, i)
        count += 1
    return count, i


@inline
def _hexadecimal(text: Array, i: int) -> tuple[int, int]:
    value, start = 0, i
    while True:
        byte = _at(text, i)
        if _ZERO <= byte <= _ZERO + 9:
            value = value * 16 + byte - _ZERO
        elif _A <= byte | _LOWER_CASE <= _F:
            value = value * 16 + (byte | _LOWER_CASE) - _A + 10
        else:
            return value, i if 0 < i - start < 8 else len(text) - 1
        i += 1


@inline
def _shirt(text: Array, i: int) -> tuple[int, int]:
    """Read "l 7" as 7 and "r 7" as -7."""
    i = _skip_spaces(text, i)
    side = _at(text, i)
    if side != _L and side != _R:
        return 0, len(text) - 1
    unum, i = _integer(text, i + 1)
    return unum if side == _L else -unum, i


@inline
def _motion(text: Array, i: int, reals: Array, integers: Array) -> int:
    """Read type, state, position, velocity, angles and arm."""
    kind, i = _integer(text, i)
    after = _skip_spaces(text, i)
    state, bare = 0, False
    if _at(text, i) == _X:  # server 12.0 writes no space between type and state
        kind //= 10
        state, i = _hexadecimal(text, i + 1)
    elif _at(text, after) == _ZERO and _at(text, after + 1) == _X:
        state, i = _hexadecimal(text, after + 2)
    else:
        bare = True
    count, i = _reals(text, i, reals, 0, _MOTION_FIELDS + 3)
    if bare and count % 2 == 1 and reals[0] == 0:  # a state of zero is written as "0"
        count -= 1
        for k in range(count):
            reals[k] = reals[k + 1]
        reals[count] = np.nan
    elif bare:
        if kind % 10 != 0:
            return len(text) - 1
        kind //= 10
    integers[f.TYPE] = kind
    integers[f.STATE] = state
    return i if count == _MOTION_FIELDS or count == _MOTION_FIELDS + 2 else len(text) - 1


@inline
def _group(text: Array, i: int, reals: Array, integers: Array) -> int:
    """Read one of (v ..), (fp ..), (s ..), (f ..) and (c ..), from behind its bracket."""
    tag = _at(text, i)
    if tag == _C:
        count = 0
        i += 1
        while count < len(f.COUNTERS) and _at(text, _skip_spaces(text, i)) > _CLOSE:
            integers[u64(f.FIRST_COUNTER + count)], i = _integer(text, i)
            count += 1
        return i if count >= len(f.COUNTERS) - 1 else len(text) - 1
    if tag == _F and _at(text, i + 1) != _P:
        integers[f.ATTENTION], i = _shirt(text, i + 1)
        return i
    if tag == _S:
        first, least, most, i = f.STAMINA, 3, 4, i + 1
    elif tag == _F:
        first, least, most, i = f.FOCUS_DIST, 2, 2, i + 2
    elif tag == _V:
        i = _skip_spaces(text, i + 1)
        if _at(text, i) != _H and _at(text, i) != _L:
            return len(text) - 1
        integers[f.VIEW_HIGH] = _at(text, i) == _H
        first, least, most, i = f.VIEW_WIDTH, 1, 1, i + 1
    else:
        return len(text) - 1
    count, i = _reals(text, i, reals, first, most)
    return i if count >= least else len(text) - 1


@helper
def _show(text: Array, i: int, ball: Array, reals: Array, integers: Array) -> tuple[int, int]:
    """Read a show from behind its tag. Returns its cycle, or -1, and where it ends."""
    cycle, i = _integer(text, i)
    i = _expect(text, _expect(text, i, _OPEN), _OPEN)
    i = _expect(text, _expect(text, i, _B), _CLOSE)
    count, i = _reals(text, i, ball, 0, 4)
    i = _expect(text, i, _CLOSE)
    for slot in range(f.SLOTS):
        own_reals, own_integers = reals[slot], integers[slot]
        for k in range(len(f.REALS)):
            own_reals[k] = np.nan
        for k in range(len(f.INTEGERS)):
            own_integers[k] = -1
        own_integers[f.ATTENTION] = 0
        shirt, i = _shirt(text, _expect(text, _expect(text, i, _OPEN), _OPEN))
        if shirt != (slot + 1 if slot < f.TEAM_SIZE else f.TEAM_SIZE - 1 - slot):
            return -1, i
        i = _skip_spaces(text, _motion(text, _expect(text, i, _CLOSE), own_reals, own_integers))
        while _at(text, i) == _OPEN:
            i = _group(text, i + 1, own_reals, own_integers)
            i = _skip_spaces(text, _expect(text, i, _CLOSE))
        if own_integers[f.FIRST_COUNTER] < 0:
            return -1, i
        i = _expect(text, i, _CLOSE)
    i = _skip_spaces(text, i)
    if count != 4 or _at(text, i) != _CLOSE:
        return -1, i
    return cycle, i + 1


@kernel
def scan_shows(
    text: Array, i: int, count: int, cycle: Array, ball: Array, reals: Array, integers: Array
) -> tuple[int, int, int]:
    """Read shows from position `i` into the rows from `count` on, passing over messages.

    Returns why it stopped, the position of the line it stopped at, and the new count.
    """
    while i < len(text) and count < len(cycle):
        first = _at(text, i)
        if first in (_LF, _CR, _SPACE, _TAB):
            i += 1
        elif first != _OPEN or i + 5 >= len(text):
            return OTHER_LINE, i, count
        elif _at(text, i + 1) == _M and _at(text, i + 2) == _S and _at(text, i + 3) == _G:
            while _at(text, i) != _LF:
                i += 1
        elif (text[i + 1], text[i + 2], text[i + 3], text[i + 4]) == (_S, _H, _O, _W):
            cycle[count], end = _show(text, i + 5, ball[count], reals[count], integers[count])
            if cycle[count] < 0:
                return DAMAGED_LINE, i, count
            i = end
            count += 1
        else:
            return OTHER_LINE, i, count
    return DONE, i, count
