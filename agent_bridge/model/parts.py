"""Naming the arrays of a file by the part that they belong to."""

from collections.abc import Mapping

from dribblecast_jit import Array


def prefixed(part: str, arrays: Mapping[str, Array]) -> dict[str, Array]:
    """The arrays of one part of a file, under the names that they have in the whole."""
    return {f"{part}.{name}": array for name, array in arrays.items()}


def within(part: str, arrays: Mapping[str, Array]) -> dict[str, Array]:
    """The inverse of `prefixed`."""
    start = f"{part}."
    return {name[len(start) :]: array for name, array in arrays.items() if name.startswith(start)}
