"""The typed cells of .xlsx, .xls and .ods files. Only cells that hold something take up memory.

python-calamine reads all three, but shows no hidden rows, number formats or unsaved formulas.
"""

import io
import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from functools import partial
from typing import Any
from xml.etree import ElementTree

from bayeswork.tables.cells import UNSAVED
from bayeswork.tables.options import check_size

type CellValue = str | bool | int | float | datetime | time | timedelta

_STRICT = re.compile(rb"http://purl\.oclc\.org/ooxml/(\w+)/")
_DURATION = re.compile(
    r"(-?)P(?:0+Y)?(?:0+M)?(?:([0-9.]+)D)?T?(?:([0-9.]+)H)?(?:(?<=[TH])([0-9.]+)M)?(?:([0-9.]+)S)?"
)


class Percentage(float):
    """A number such as 0.05 in a cell that shows it as 5%."""


@dataclass(frozen=True)
class SheetCells:
    """Values by row and then by column, both counted from 1. `merged` has rows and a column."""

    rows: dict[int, dict[int, CellValue]] = field(default_factory=dict)
    hidden: set[int] = field(default_factory=set)
    merged: list[tuple[range, int]] = field(default_factory=list)

    def put(self, row: int, column: int, value: CellValue | None) -> None:
        value = value.strip() if isinstance(value, str) else value
        if value is not None and value != "":
            self.rows.setdefault(row, {})[column] = value


@dataclass(frozen=True)
class Worksheet:
    name: str
    visible: bool
    read: Callable[[], SheetCells]


def _shows_percent(form: str) -> bool:
    """For Excel's number formats. A % that is quoted or escaped does not multiply by 100."""
    return "%" in re.sub(r'"[^"]*"|\[[^]]*\]|[\\_*].', "", form)


def _duration(text: str) -> timedelta | str:
    """From ISO 8601, as in P1DT2H30M. Months and years have no one length, and stay text."""
    if not (match := _DURATION.fullmatch(text)):
        return text
    days, hours, minutes, seconds = (float(part or 0) for part in match.groups()[1:])
    span = timedelta(days=days, hours=hours, minutes=minutes, seconds=seconds)
    return -span if match[1] else span


def xlsx_sheets(stream: Any) -> Iterator[Worksheet]:
    from openpyxl.reader.excel import ExcelReader

    class Reader(ExcelReader):
        def read_strings(self) -> None:
            # Some programs list the shared strings, and leave the part out as they have none.
            with suppress(KeyError):
                super().read_strings()

    with zipfile.ZipFile(stream) as archive:
        settings = b"".join(archive.read(n) for n in archive.namelist() if n == "xl/workbook.xml")
        stream = _transitional(archive) if _STRICT.search(settings) else stream
    # Programs that cannot calculate ask for this, and some save 0 as every formula's value.
    stale = bool(re.search(rb'fullCalcOnLoad="(?:1|true)"', settings))
    reader = Reader(stream, read_only=True, keep_links=False)
    reader.read()
    for sheet in reader.wb.worksheets:
        visible = sheet.sheet_state == "visible"
        yield Worksheet(sheet.title, visible, partial(_xlsx_grid, sheet, stale))


def _transitional(strict: zipfile.ZipFile) -> io.BytesIO:
    """A Strict Open XML workbook with the usual namespaces, the only ones that openpyxl knows."""
    stream, usual = io.BytesIO(), rb"http://schemas.openxmlformats.org/\1/2006/"
    with zipfile.ZipFile(stream, "w") as archive:
        for name in strict.namelist():
            archive.writestr(name, _STRICT.sub(usual, strict.read(name)))
    return stream


def _xlsx_grid(sheet: Any, stale: bool) -> SheetCells:
    # openpyxl's public readers either hide merged cells and hidden rows, or make an object for
    # every empty cell in a range. The parser under them does neither.
    from openpyxl.styles.numbers import BUILTIN_FORMATS, BUILTIN_FORMATS_MAX_SIZE
    from openpyxl.worksheet._reader import FORMULA_TAG, VALUE_TAG, WorkSheetParser

    book, grid = sheet.parent, SheetCells()
    known = BUILTIN_FORMATS | dict(enumerate(book._number_formats, BUILTIN_FORMATS_MAX_SIZE))
    forms = [known.get(style.numFmtId, "") for style in book._cell_styles]
    percent_styles = {style for style, form in enumerate(forms) if _shows_percent(form)}

    class Parser(WorkSheetParser):
        def parse_cell(self, element: Any) -> tuple[int, CellValue | None]:
            # openpyxl knows no durations with days or a sign, and drops seconds with many digits.
            if duration := element.get("t") == "d" and "P" in element.findtext(VALUE_TAG, ""):
                element.set("t", "str")
            cell = super().parse_cell(element)
            value = cell["value"]
            unsaved = (value is None and element.get("t") != "str") or (stale and value == 0)
            if unsaved and element.find(FORMULA_TAG) is not None:
                value = UNSAVED
            elif cell["data_type"] == "e":
                value = "#N/A"
            elif isinstance(value, str):
                value = _duration(value) if duration else value.replace("_x000D_", "\r")
            elif type(value) is date:
                value = datetime.combine(value, time())
            elif type(value) in (int, float) and cell["style_id"] in percent_styles:
                value = Percentage(value)
            return cell["column"], value

    with sheet._get_source() as source:
        formats = book._date_formats, book._timedelta_formats
        parser = Parser(source, sheet._shared_strings, True, book.epoch, *formats)
        for row, cells in parser.parse():
            for column, value in cells:
                grid.put(row, column, value)
    for row, settings in parser.row_dimensions.items():
        if settings.get("hidden") in ("1", "true"):
            grid.hidden.add(int(row))
    for area in parser.merged_cells.mergeCell if parser.merged_cells else ():
        grid.merged.append((range(area.min_row, area.max_row + 1), area.min_col))
    return grid


def xls_sheets(stream: Any) -> Iterator[Worksheet]:
    import xlrd

    book = xlrd.open_workbook(
        file_contents=stream.read(), formatting_info=True, ragged_rows=True, logfile=io.StringIO()
    )
    for sheet in book.sheets():
        yield Worksheet(sheet.name, not sheet.visibility, partial(_xls_grid, sheet))


def _xls_grid(sheet: Any) -> SheetCells:
    import xlrd
    from openpyxl.styles.numbers import is_timedelta_format
    from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel

    book = sheet.book
    grid = SheetCells(
        hidden={row + 1 for row, settings in sheet.rowinfo_map.items() if settings.hidden},
        merged=[(range(top + 1, end + 1), left + 1) for top, end, left, _ in sheet.merged_cells],
    )
    forms = [book.format_map[style.format_key].format_str or "" for style in book.xf_list]
    percent_styles = {style for style, form in enumerate(forms) if _shows_percent(form)}
    for row, cells in enumerate(sheet.get_rows(), 1):
        for column, cell in enumerate(cells, 1):
            value = cell.value
            if cell.ctype == xlrd.XL_CELL_DATE:
                epoch = MAC_EPOCH if book.datemode else WINDOWS_EPOCH
                value = from_excel(
                    value, epoch, timedelta=is_timedelta_format(forms[cell.xf_index])
                )
            elif cell.ctype == xlrd.XL_CELL_NUMBER and cell.xf_index in percent_styles:
                value = Percentage(value)
            elif cell.ctype in (xlrd.XL_CELL_BOOLEAN, xlrd.XL_CELL_ERROR):
                value = bool(value) if cell.ctype == xlrd.XL_CELL_BOOLEAN else "#N/A"
            grid.put(row, column, value)
    return grid


_TABLE, _OFFICE, _TEXT, _STYLE = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{part}:1.0}}"
    for part in ("table", "office", "text", "style")
)
_ODS_SPACES = {f"{_TEXT}line-break": "\n", f"{_TEXT}tab": " ", f"{_TEXT}s": " "}
# As #DIV/0! or Err:502, in any language.
_ODS_ERROR = re.compile(r"#¡?[^\W\d].*|[^\W\d]+ ?: ?[57][0-9]{2}")


def ods_sheets(stream: Any) -> Iterator[Worksheet]:
    """Read from its XML, since no library shows an .ods file's merged cells and hidden rows."""
    with zipfile.ZipFile(stream) as archive, archive.open("content.xml") as content:
        root = ElementTree.parse(content).getroot()
    hidden = {
        style.get(f"{_STYLE}name")
        for style in root.iter(f"{_STYLE}style")
        if style.find(f"*[@{_TABLE}display='false']") is not None
    }
    for table in root.iter(f"{_TABLE}table"):
        visible = table.get(f"{_TABLE}style-name") not in hidden
        yield Worksheet(table.get(f"{_TABLE}name", ""), visible, partial(_ods_grid, table))


def _ods_grid(table: ElementTree.Element) -> SheetCells:
    def count(element: ElementTree.Element, what: str) -> int:
        return int(element.get(f"{_TABLE}number-{what}", 1))

    grid, row, filled = SheetCells(), 1, 0
    for line in table.iter(f"{_TABLE}table-row"):
        rows, column = range(row, row + count(line, "rows-repeated")), 1
        for cell in line:
            columns = range(column, column + count(cell, "columns-repeated"))
            if (value := _ods_value(cell)) != "":
                check_size(cells=(filled := filled + len(rows) * len(columns)))
                for place in ((r, c) for r in rows for c in columns):
                    grid.put(*place, value)
                if (spanned := count(cell, "rows-spanned")) > 1:
                    grid.merged.append((range(row, row + spanned), column))
            column = columns.stop
        if row in grid.rows and line.get(f"{_TABLE}visibility", "visible") != "visible":
            grid.hidden.update(rows)
        row = rows.stop
    return grid


def _ods_value(cell: ElementTree.Element) -> CellValue:
    kind = cell.get(f"{_OFFICE}value-type")
    saved = cell.get(f"{_OFFICE}{kind}-value") or cell.get(f"{_OFFICE}value", "")
    if any(key.endswith("value-type") and value == "error" for key, value in cell.items()):
        return "#N/A"
    if cell.get(f"{_TABLE}formula") and kind != "string":
        # OpenOffice saves a failed formula as 0, and only its text tells.
        if not float(cell.get(f"{_OFFICE}value") or 0) and _ODS_ERROR.fullmatch(_ods_text(cell)):
            return "#N/A"
        if not saved and cell.find(f"{_TEXT}p") is None:
            return UNSAVED
    if kind in ("float", "percentage", "currency") and saved:
        return Percentage(saved) if kind == "percentage" else float(saved)
    if kind == "date":
        return datetime.fromisoformat(saved)
    if kind == "time":
        return _duration(saved)
    if kind == "boolean":
        return saved.lower() == "true"
    return _ods_text(cell)


def _ods_text(cell: ElementTree.Element) -> str:
    def text(element: ElementTree.Element) -> str:
        own = _ODS_SPACES.get(element.tag) or element.text or ""
        return own + "".join(text(part) + (part.tail or "") for part in element)

    return "\n".join(map(text, cell.findall(f"{_TEXT}p")))


READERS = {".xlsx": xlsx_sheets, ".xlsm": xlsx_sheets, ".xls": xls_sheets, ".ods": ods_sheets}
