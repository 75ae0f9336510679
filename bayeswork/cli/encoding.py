"""Text for streams that cannot carry every character, such as a pipe on Windows."""

import codecs
import io
import json
import re
import sys
import unicodedata

_SIGNS = {"±": "+/-", "−": "-", "–": "-", "×": "x", "·": "*", "…": "...", "≤": "<=", "≥": ">="}
_SIGNS |= {"≈": "~", "√": "sqrt", "²": "^2", "³": "^3"}
_GREEK = "GREEK SMALL LETTER "


def spell_what_streams_lack() -> None:
    """From now on χ² is written chi^2 where it must be, and any other character as an escape."""
    codecs.register_error("bayeswork.spell", _spell)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="bayeswork.spell")


def _spell(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    character = error.object[error.start]
    name = unicodedata.name(character, "")
    if name.startswith(_GREEK):
        return name.removeprefix(_GREEK).lower(), error.start + 1
    return _SIGNS.get(character, ascii(character)[1:-1]), error.start + 1


def json_for(encoding: str | None, content: bytes) -> bytes:
    """The same JSON whether its reader expects UTF-8, as is the rule, or the stream's encoding."""
    if codecs.lookup(encoding or "ascii").name == "utf-8":
        return content
    return re.sub(r"[^\x00-\x7f]+", lambda run: json.dumps(run[0])[1:-1], content.decode()).encode()
