"""Versioned npz files without pickle: named arrays and a JSON description."""

import contextlib
import json
import math
import os
import tokenize
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from dribblecast_jit import Array
from logparse.errors import LogError
from logparse.formats.atomic import replace_atomically
from logparse.formats.source import refuse_stand_in

MAX_ARCHIVE_BYTES = 8 << 30
_META = "meta"
_DAMAGE = (
    zipfile.BadZipFile, zlib.error, EOFError, ValueError, LookupError, TypeError, AttributeError,
    ArithmeticError, RuntimeError, SyntaxError, tokenize.TokenError,
)  # fmt: skip


def write_archive(
    path: str | os.PathLike[str],
    kind: str,
    version: int,
    meta: Mapping[str, Any],
    arrays: Mapping[str, Array],
    *,
    compress: bool = False,
) -> None:
    """Write atomically. Equal content gives equal bytes."""
    description = np.array(json.dumps({"kind": kind, "version": version, **meta}))
    with replace_atomically(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name, array in {_META: description, **arrays}.items():
            entry = zipfile.ZipInfo(f"{name}.npy")
            if compress or array.dtype.kind == "U":
                entry.compress_type = zipfile.ZIP_DEFLATED
            with archive.open(entry, "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def is_archive(path: str | os.PathLike[str]) -> bool:
    """Whether a file begins as an npz does."""
    with open(path, "rb") as file:
        return file.read(4) == b"PK\x03\x04"


@contextlib.contextmanager
def damage_named(path: str | os.PathLike[str], kind: str) -> Iterator[None]:
    """Report whatever goes wrong in the block as damage to `path`."""
    try:
        yield
    except LogError as error:
        raise LogError(f"{path}: {error}") from error
    except _DAMAGE as error:
        if os.path.isfile(path):
            refuse_stand_in(path)
        raise LogError(f"{path}: damaged, or not a {kind} file ({error})") from error
    except OSError as error:
        if error.filename is not None:
            raise
        raise LogError(f"{path}: damaged, or not a {kind} file ({error})") from error


def archive_kind(path: str | os.PathLike[str]) -> str:
    """What an archive says it holds."""
    with damage_named(path, "dribblecast"), zipfile.ZipFile(path) as archive:
        return str(json.loads(str(_read_array(archive, f"{_META}.npy")))["kind"])


@contextlib.contextmanager
def open_archive(
    path: str | os.PathLike[str], kind: str, newest: int
) -> Iterator[tuple[dict[str, Any], dict[str, Array]]]:
    """Yield description and arrays.

    What goes wrong in the block is reported as damage to `path`.
    """
    with damage_named(path, kind), zipfile.ZipFile(path) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > MAX_ARCHIVE_BYTES:
            raise LogError(f"larger than the limit of {MAX_ARCHIVE_BYTES >> 30} GiB, inflated")
        meta = json.loads(str(_read_array(archive, f"{_META}.npy")))
        if meta["kind"] != kind:
            raise LogError(f"this is a {meta['kind']} file, not a {kind} file")
        if meta["version"] > newest:
            raise LogError(
                f"{kind} format {meta['version']} is newer than this release reads ({newest}); "
                "upgrade dribblecast"
            )
        names = [name for name in archive.namelist() if name != f"{_META}.npy"]
        yield meta, {name.removesuffix(".npy"): _read_array(archive, name) for name in names}


def _read_array(archive: zipfile.ZipFile, name: str) -> Array:
    with archive.open(name) as member:
        np.lib.format.read_magic(member)
        shape, _, dtype = np.lib.format.read_array_header_1_0(member)
        # Equal sizes mean that no claimed shape can exhaust memory, and that the checksum is read.
        if math.prod(shape) * dtype.itemsize != archive.getinfo(name).file_size - member.tell():
            raise ValueError(f"{name} is not of the size that it claims")
        member.seek(0)
        return np.lib.format.read_array(member, allow_pickle=False)
