"""Files as bytes and as text, with one clear message for each way that reading can fail."""

import bz2
import codecs
import gzip
import io
import lzma
import sys
import warnings
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from bayeswork.errors import InputError
from bayeswork.global_state import one_at_a_time
from bayeswork.tables.options import ReadOptions
from bayeswork.wording import itemised, quoted

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
PARQUET = (".parquet", ".pq")
FITS = (".fits", ".fit", ".fts")
UNREAD = (".xlsb", ".h5", ".nc", ".npy", ".npz", ".json", ".zip")

_OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_PIECE_BYTES, _LONGEST_LINE = 2**20, 2**24


def suffix_of(path: Path | None) -> str:
    """`.fits` for both `a.FITS` and `a.fits.gz`."""
    suffixes = [suffix.lower() for suffix in path.suffixes] if path else []
    return next((suffix for suffix in reversed(suffixes) if suffix not in _OPENERS), "")


def opened(path: Path | None) -> Any:
    """The bytes of a file, decompressed, or with no path those of standard input."""
    if path is None:
        return nullcontext(sys.stdin.buffer)
    opener = _OPENERS.get(path.suffix.lower())
    # A decompressor's read1 gives only a few kilobytes at a time.
    return io.BufferedReader(opener(path), _PIECE_BYTES) if opener else path.open("rb")


@contextmanager
def reading(path: Path | str | None, *damage: type[Exception]) -> Iterator[None]:
    """Within the block, the errors in `damage` mean that the file is damaged."""
    shown = path or "standard input"
    failures: tuple[type[Exception], ...] = (OSError, *damage)
    try:
        yield
    except InputError:
        raise
    except FileNotFoundError:
        raise InputError(f"There is no file {shown}.") from None
    except UnicodeError:
        raise InputError(
            f"Cannot read {shown} as text. Save it as UTF-8, or name its encoding with --encoding."
        ) from None
    except failures as error:
        detail = quoted(error, most=200)
        cause = getattr(error, "strerror", None) or f"it is damaged, or of another kind ({detail})"
        raise InputError(f"Cannot read {shown}: {cause}.") from None


@contextmanager
def reading_by_library(path: Path | str | None) -> Iterator[None]:
    """For libraries that raise errors of any class, and warn of things that do not matter here."""
    with reading(path, Exception), one_at_a_time():
        warnings.simplefilter("ignore")
        yield


def text_pieces(
    path: Path | None, options: ReadOptions, unended: Callable[[], bool] | None = None
) -> Iterator[str]:
    """Whole lines as soon as they come. `unended` says whether to read a last line with no end."""
    newlines, encoding, rest = io.IncrementalNewlineDecoder(None, True), options.encoding, ""
    decoder = codecs.getincrementaldecoder(encoding or "utf-8")()
    with reading(path, EOFError, zlib.error, lzma.LZMAError), opened(path) as stream:
        for data in chain(iter(partial(stream.read1, _PIECE_BYTES), b""), [b""]):
            if encoding is None and not data.isascii():
                decoder = codecs.getincrementaldecoder(encoding := _encoding_of(data))()
            # Byte-order marks are in the middle too, where files were joined.
            text = rest + newlines.decode(decoder.decode(data), not data).replace("\ufeff", "")
            if "\0" in text:
                raise InputError(
                    f"{path or 'Standard input'} holds NUL characters, so it is not a text table. "
                    "If it is UTF-16, give --encoding utf-16-le."
                )
            end = text.rfind("\n") + 1
            if len(rest := text[end:]) > _LONGEST_LINE:
                raise InputError(f"A line is past the limit of {_LONGEST_LINE:,} characters.")
            if end:
                yield text[:end]
        # Such a line may stop inside a character, whose first bytes the decoder still holds.
        if (rest or decoder.getstate()[0]) and (unended is None or unended()):
            yield f"{rest}{decoder.decode(b'', final=True)}\n"


def _encoding_of(data: bytes) -> str:
    from charset_normalizer import from_bytes

    # A piece may end inside a character, and a table is "messier" than any prose.
    fits = from_bytes(data.rstrip(bytes(range(128, 256))), cp_isolation=_ENCODINGS, threshold=100)
    # Its own ranking would take UTF-8 with a few symbols for cp1252.
    return min((fit.encoding for fit in fits), key=_ENCODINGS.index, default="utf_8")


def named_part(names: Sequence[str], wanted: str | int) -> int:
    """The index of the sheet or table that --sheet names, or counts from 1."""
    known = {str(i + 1): i for i in range(len(names))} | {name: i for i, name in enumerate(names)}
    if str(wanted) not in known:
        raise InputError(f"Unknown sheet {quoted(wanted)}. The sheets are {itemised(names)}.")
    return known[str(wanted)]
