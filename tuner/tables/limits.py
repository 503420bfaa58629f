"""The limits on a table's size, which are checked before a file is loaded into memory.

A compressed ("packed") file has a further limit, because a small one can unpack to gigabytes.
"""

import gzip
from pathlib import Path
from typing import Any

from tuner.errors import InputError

MOST_BYTES = 1_000_000_000
MOST_CELLS = 100_000_000
# A file may unpack to this many times its size. Real exports unpack to 5 to 50 times theirs.
_MOST_PACKING = 200
_ALWAYS_ALLOWED = 200_000_000  # A packed file may unpack to this many bytes, however small it is.
# For JSON that allowance is lower, as parsing it can take 25 times its size in memory.
_ALWAYS_ALLOWED_JSON = 40_000_000


def opened(path: Path) -> Any:
    """Open a file to read its bytes, unpacking it if its name ends in .gz."""
    return gzip.open(path) if path.suffix.casefold() == ".gz" else path.open("rb")


def format_of(path: Path) -> str:
    """Return the suffix that names a file's format, such as ".csv" for `Test.CSV.gz`."""
    return Path(path.name.casefold().removesuffix(".gz")).suffix


def check_file(path: Path) -> None:
    """Refuse a file that is too large, either as it is or once it is unpacked from .gz."""
    check_size(path, path.stat().st_size, MOST_BYTES)
    if path.suffix.casefold() == ".gz":
        with opened(path) as file:
            while file.read(2**20):
                check_unpacked(path, file.tell(), is_json=format_of(path).startswith(".json"))


def check_size(path: Path, size: int, limit: int, unit: str = "bytes") -> None:
    if size > limit:
        raise InputError(
            f"{path} holds more than the limit of {limit:,} {unit}. Leave out the columns that "
            "are not needed, or add up each day's rows."
        )


def check_unpacked(path: Path, size: int, is_json: bool = False) -> None:
    """Refuse a packed file if `size`, its bytes when unpacked, is out of proportion to its own."""
    always_allowed = _ALWAYS_ALLOWED_JSON if is_json else _ALWAYS_ALLOWED
    limit = min(max(always_allowed, _MOST_PACKING * path.stat().st_size), MOST_BYTES)
    check_size(path, size, limit, "bytes for a packed file of its size")
