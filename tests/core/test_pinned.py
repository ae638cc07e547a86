import copy
import gc

import numba
import numpy as np
import pytest

from bg_core.pinned import Pinned, unpin


@numba.njit
def total_into_corner(pinned):
    (cube, records), flag, number, empty = unpin(pinned)
    cube[-1, -1, -1] = cube[1, :, 2].sum() + records[1]["b"] + flag + number + len(empty)
    return cube[-1, -1, -1]


def mixed():
    records = np.array([(1, 2.0), (3, 4.0)], [("a", "i1"), ("b", "f8")])
    return (np.arange(24, dtype="f4").reshape(2, 3, 4), records), True, -7, np.empty((0, 5))


EXPECTED = 14 + 18 + 22 + 4 + 1 - 7


def test_a_kernel_reads_and_writes_what_was_pinned():
    pinned = Pinned(mixed())
    gc.collect()
    assert total_into_corner(pinned) == pinned.value[0][0][-1, -1, -1] == EXPECTED


def test_a_deep_copy_has_its_own_memory():
    twin = copy.deepcopy(pinned := Pinned(mixed()))
    assert total_into_corner(twin) == twin.value[0][0][-1, -1, -1] == EXPECTED
    assert pinned.value[0][0][-1, -1, -1] == 23


@pytest.mark.parametrize("part", [np.zeros(8)[::2], np.zeros((2, 3)).T, 0.5, [1]])
def test_what_a_table_cannot_describe_is_refused(part):
    with pytest.raises(TypeError, match="contiguous arrays and integers"):
        Pinned((1, part))
