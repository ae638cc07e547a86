"""Kernel arguments that are converted once, not on every call.

A query reads some 40 arrays, and numba would take longer to convert them than to search a graph.
"""

import itertools
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import NativeValue, intrinsic, models, register_model, typeof_impl, unbox

T = TypeVar("T")
_WORD = ir.IntType(64)


class Pinned(int, Generic[T]):
    """Nested tuples of contiguous arrays and integers, as the address of a table of them.

    It keeps the arrays alive, and shares their memory. Kernels get the tuples back from `unpin`.
    """

    value: T
    _table: object

    def __new__(cls, value: T) -> "Pinned[T]":
        """Pin `value`."""
        table = np.fromiter(_words(value), np.int64)
        pinned = super().__new__(cls, table.ctypes.data)
        pinned.value, pinned._table = value, table
        return pinned

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy has arrays of its own, at other addresses."""
        return Pinned, (self.value,)


def _words(value: Any) -> Iterator[int]:
    if isinstance(value, tuple):
        for part in value:
            yield from _words(part)
    elif isinstance(value, np.ndarray) and value.flags.c_contiguous:
        yield from (value.ctypes.data, *value.shape)
    elif isinstance(value, int):
        yield value
    else:
        raise TypeError(f"only contiguous arrays and integers can be pinned, not {value!r}")


class _PinnedType(types.Type):
    def __init__(self, content: types.Type) -> None:
        self.content = content
        super().__init__(f"Pinned({content})")

    @property
    def key(self) -> types.Type:
        return self.content


register_model(_PinnedType)(models.OpaqueModel)
typeof_impl.register(Pinned)(lambda pinned, _: _PinnedType(numba.typeof(pinned.value)))
unbox(_PinnedType)(lambda _, address, call: NativeValue(call.pyapi.long_as_voidptr(address)))


def _rebuild(context: Any, builder: Any, kind: Any, words: Iterator[Any]) -> Any:
    if isinstance(kind, types.BaseTuple):
        parts = [_rebuild(context, builder, part, words) for part in kind]
        return context.make_tuple(builder, kind, parts)
    if not isinstance(kind, types.Array):
        return context.cast(builder, next(words), types.int64, kind)
    array = context.make_array(kind)(context, builder)
    data = builder.inttoptr(next(words), array.data.type)
    shape = list(itertools.islice(words, kind.ndim))
    size = _WORD(context.get_abi_sizeof(context.get_data_type(kind.dtype)))
    strides = list(itertools.accumulate(shape[:0:-1], builder.mul, initial=size))[::-1]
    context.populate_array(
        array, data=data, shape=shape, strides=strides, itemsize=size, meminfo=None
    )
    return array._getvalue()


if TYPE_CHECKING:

    def unpin(pinned: Pinned[T]) -> T:
        """Inside a kernel, what was pinned."""
        return pinned.value

else:

    @intrinsic
    def unpin(typing: Any, pinned: Any) -> Any:  # noqa: ARG001
        """Inside a kernel, what was pinned."""

        def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            table = builder.bitcast(values[0], _WORD.as_pointer())
            words = (builder.load(builder.gep(table, [_WORD(at)])) for at in itertools.count())
            return _rebuild(context, builder, signature.return_type, words)

        return pinned.content(pinned), build
