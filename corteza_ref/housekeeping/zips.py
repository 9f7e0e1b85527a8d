"""ZIP files of any number of members, written and read in flat memory. `zipfile` holds a record for every member.

Only what packs need: deflated regular files, and no comment. The layouts are those of PKWARE's APPNOTE.TXT,
sections 4.3 and 4.5.3. Every size and offset is written in its ZIP64 form, so large packs take no other path.
"""

import os
import shutil
import stat
import struct
import time
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from typing import IO, BinaryIO, cast

from ..private_files import FILE_MODE

_LOCAL = struct.Struct("<4s5H3L2H")
_CENTRAL = struct.Struct("<4s6H3L5H2L")
_END64 = struct.Struct("<4sQ2H2L4Q")
_LOCATOR = struct.Struct("<4sLQL")
_END = struct.Struct("<4s4H2LH")
_VERSION = 45  # The first with ZIP64.
_MADE_ON_UNIX = 3 << 8
_UTF8_NAME = 1 << 11
_ZIP64_FIELD = 1
_SEE_ZIP64 = 0xFFFFFFFF


class ZipWriter:
    """The central directory grows in `scratch`, an empty temporary file, until `finish`."""

    def __init__(self, file: BinaryIO, scratch: IO[bytes]) -> None:
        self._file, self._directory = file, scratch
        self._count = 0

    def add(self, name: str, mtime: float, chunks: Iterable[bytes]) -> None:
        file, encoded = self._file, name.encode()
        start = file.tell()
        file.write(bytes(header_size := _LOCAL.size + len(encoded) + len(_zip64(0, 0))))
        deflate, crc, size = zlib.compressobj(wbits=-zlib.MAX_WBITS), 0, 0
        for chunk in chunks:
            file.write(deflate.compress(chunk))
            crc, size = zlib.crc32(chunk, crc), size + len(chunk)
        file.write(deflate.flush())
        end = file.tell()
        sizes = (size, end - start - header_size)
        shared = (_VERSION, _UTF8_NAME, zipfile.ZIP_DEFLATED, *_dos_time(mtime), crc, _SEE_ZIP64, _SEE_ZIP64)
        extra = _zip64(*sizes)
        file.seek(start)
        file.write(_LOCAL.pack(b"PK\3\4", *shared, len(encoded), len(extra)) + encoded + extra)
        file.seek(end)
        extra = _zip64(*sizes, start)
        rest = (len(encoded), len(extra), 0, 0, 0, (stat.S_IFREG | FILE_MODE) << 16, _SEE_ZIP64)
        self._directory.write(_CENTRAL.pack(b"PK\1\2", _MADE_ON_UNIX | _VERSION, *shared, *rest) + encoded + extra)
        self._count += 1

    def finish(self) -> None:
        file, count = self._file, self._count
        start, size = file.tell(), self._directory.tell()
        self._directory.seek(0)
        shutil.copyfileobj(self._directory, file)
        file.write(_END64.pack(b"PK\6\6", _END64.size - 12, _VERSION, _VERSION, 0, 0, count, count, size, start))
        file.write(_LOCATOR.pack(b"PK\6\7", 0, start + size, 1))
        file.write(_END.pack(b"PK\5\6", 0, 0, 0xFFFF, 0xFFFF, _SEE_ZIP64, _SEE_ZIP64, 0))
        file.flush()


def _zip64(*values: int) -> bytes:
    return struct.pack(f"<2H{len(values)}Q", _ZIP64_FIELD, 8 * len(values), *values)


def _dos_time(seconds: float) -> tuple[int, int]:
    """The time of day and the date, within the years that ZIP can name."""
    year, month, day, hour, minute, second = time.localtime(seconds)[:6]
    return hour << 11 | minute << 5 | second // 2, (min(max(year, 1980), 2107) - 1980) << 9 | month << 5 | day


def members(file: BinaryIO) -> Iterator[zipfile.ZipInfo]:
    """Yield what the central directory lists, in its order. Raises BadZipFile."""
    descriptor = file.fileno()
    end = os.fstat(descriptor).st_size - _END.size
    *_, count, _, at, _ = _read(descriptor, end, _END, b"PK\5\6")
    if end >= _LOCATOR.size and os.pread(descriptor, 4, end - _LOCATOR.size) == b"PK\6\7":
        _, end64, _ = _read(descriptor, end - _LOCATOR.size, _LOCATOR, b"PK\6\7")
        *_, count, _, at = _read(descriptor, end64, _END64, b"PK\6\6")
    for _ in range(count):
        fields = _read(descriptor, at, _CENTRAL, b"PK\1\2")
        _, _, _, method, _, _, crc, packed, size, name_size, extra_size, comment_size, _, _, _, start = fields
        rest = os.pread(descriptor, name_size + extra_size, at + _CENTRAL.size)
        at += _CENTRAL.size + name_size + extra_size + comment_size
        member = zipfile.ZipInfo(rest[:name_size].decode(errors="replace"))
        member.compress_type, member.CRC = method, crc
        member.file_size, member.compress_size, member.header_offset = _widened([size, packed, start], rest[name_size:])
        yield member


def _widened(values: list[int], extra: bytes) -> list[int]:
    """The ZIP64 field, which packs have first, holds the values that were too large for their usual place."""
    wide = (int.from_bytes(extra[at : at + 8], "little") for at in range(4, 28, 8))
    return [next(wide) if value == _SEE_ZIP64 else value for value in values]


def open_member(file: BinaryIO, member: zipfile.ZipInfo) -> IO[bytes]:
    """This reads from the file's own position, so each member that is open needs a file of its own."""
    *_, name_size, extra_size = _read(file.fileno(), member.header_offset, _LOCAL, b"PK\3\4")
    file.seek(member.header_offset + _LOCAL.size + name_size + extra_size)
    return cast(IO[bytes], zipfile.ZipExtFile(file, "r", member))


def _read(descriptor: int, at: int, layout: struct.Struct, signature: bytes) -> list[int]:
    data = os.pread(descriptor, layout.size, at) if 0 <= at < 2**62 else b""
    if len(data) < layout.size or not data.startswith(signature):
        raise zipfile.BadZipFile("it is damaged, or is not laid out as a pack is")
    return list(layout.unpack(data)[1:])
