"""A cell of a LaTeX table as it prints."""

import re

_STYLES = (
    "text textbf textit textrm textsf texttt textsc textsl textup textmd textnormal emph underline "
    "mathrm mathbf mathit mathsf mathtt mathcal mathbb mathnormal boldsymbol bm ensuremath mbox "
    "rm bf it bfseries itshape textstyle phn phs phd num nodata dots ldots cdots textellipsis"
)
_PRINTED = {
    name: printed
    for printed, names in {
        "": _STYLES,
        "-": "textminus",
        "–": "textendash",
        "—": "textemdash",
        "<": "textless lt le leq leqslant",
        ">": "textgreater gt ge geq geqslant",
        "±": "textpm pm",
        "×": "texttimes times",
        "·": "textperiodcentered cdot",
        "^": "textsuperscript",
        "_": "textsubscript textunderscore",
        "µ": "textmu mu upmu",
        "µm": "micron",
        "Å": "AA",
        "Ω": "textohm",
        "°": "textdegree degree degr",
        "°C": "textcelsius",
        "‰": "textperthousand",
    }.items()
    for name in names.split()
}
_UNPRINTED = r"\\(?:(?:text|cell|row)?color(?:\[\w+\])?|h?phantom|multicolumn\{1\})\{[^{}]*\}"
# In this order, once the commands are replaced.
_TO_PLAIN = {
    r"\\!|(?<!\\)[${}]": "",
    r"(?<=[0-9])\\,(?=[0-9])": "",
    r"\\[,:; ]|~": " ",
    r"\\([%_&#$])": r"\1",
    r"\^\\circ *": "°",
    "µ +": "µ",
    r"(?<=[0-9.]) *[×·] *10\^": "e",
    r"^ *([<>]?) *(?:--?|[–−]) *(?=\.?[0-9])": r"\1-",
}


def as_printed(latex: str) -> str:
    """An unknown command stays, so that its cell is refused and not read as another number."""
    text = re.sub(_UNPRINTED, "", latex)
    text = re.sub(r"\\([a-zA-Z]+) *", lambda command: _PRINTED.get(command[1], command[0]), text)
    for pattern, plain in _TO_PLAIN.items():
        text = re.sub(pattern, plain, text)
    return text.strip()
