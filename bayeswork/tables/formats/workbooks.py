"""The typed cells of .xlsx, .xls and .ods files. Only cells that hold something take up memory."""

import io
import re
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import datetime, time, timedelta
from functools import partial
from typing import Any
from xml.etree import ElementTree

from bayeswork.tables.cells import UNSAVED
from bayeswork.tables.options import check_size

type Value = str | bool | int | float | datetime | time | timedelta


@dataclass(frozen=True)
class Grid:
    """Values by row and then by column, both counted from 1. `merged` has rows and a column."""

    rows: dict[int, dict[int, Value]] = field(default_factory=dict)
    hidden: set[int] = field(default_factory=set)
    merged: list[tuple[range, int]] = field(default_factory=list)

    def put(self, row: int, column: int, value: Value | None) -> None:
        value = value.strip() if isinstance(value, str) else value
        if value is not None and value != "":
            self.rows.setdefault(row, {})[column] = value


@dataclass(frozen=True)
class Sheet:
    name: str
    visible: bool
    read: Callable[[], Grid]


def xlsx_sheets(stream: Any) -> Iterator[Sheet]:
    import openpyxl

    # Programs that cannot calculate ask for this, and some save 0 as every formula's value.
    with zipfile.ZipFile(stream) as archive:
        settings = b"".join(archive.read(n) for n in archive.namelist() if n == "xl/workbook.xml")
    stale = bool(re.search(rb'fullCalcOnLoad="(?:1|true)"', settings))
    for sheet in openpyxl.load_workbook(stream, read_only=True, keep_links=False).worksheets:
        yield Sheet(sheet.title, sheet.sheet_state == "visible", partial(_xlsx_grid, sheet, stale))


def _xlsx_grid(sheet: Any, stale: bool) -> Grid:
    # openpyxl's public readers either hide merged cells and hidden rows, or make an object for
    # every empty cell in a range. The parser under them does neither.
    from openpyxl.worksheet._reader import FORMULA_TAG, WorkSheetParser

    class Parser(WorkSheetParser):
        def parse_cell(self, element: Any) -> dict[str, Any]:
            cell = super().parse_cell(element)
            unsaved = cell["value"] is None and element.get("t") != "str"
            if (unsaved or (stale and cell["value"] == 0)) and element.find(
                FORMULA_TAG
            ) is not None:
                cell["value"] = UNSAVED
            return cell

    book, grid = sheet.parent, Grid()
    with sheet._get_source() as source:
        formats = book._date_formats, book._timedelta_formats
        parser = Parser(source, sheet._shared_strings, True, book.epoch, *formats)
        for row, cells in parser.parse():
            for cell in cells:
                error = cell["data_type"] == "e" and cell["value"] != UNSAVED
                grid.put(row, cell["column"], "#N/A" if error else cell["value"])
    for row, settings in parser.row_dimensions.items():
        if settings.get("hidden") in ("1", "true"):
            grid.hidden.add(int(row))
    for area in parser.merged_cells.mergeCell if parser.merged_cells else ():
        grid.merged.append((range(area.min_row, area.max_row + 1), area.min_col))
    return grid


def xls_sheets(stream: Any) -> Iterator[Sheet]:
    import xlrd

    book = xlrd.open_workbook(
        file_contents=stream.read(), formatting_info=True, ragged_rows=True, logfile=io.StringIO()
    )
    for sheet in book.sheets():
        yield Sheet(sheet.name, not sheet.visibility, partial(_xls_grid, sheet))


def _xls_grid(sheet: Any) -> Grid:
    import xlrd
    from openpyxl.styles.numbers import is_timedelta_format
    from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel

    book = sheet.book
    grid = Grid(
        hidden={row + 1 for row, settings in sheet.rowinfo_map.items() if settings.hidden},
        merged=[(range(top + 1, end + 1), left + 1) for top, end, left, _ in sheet.merged_cells],
    )
    for row, cells in enumerate(sheet.get_rows(), 1):
        for column, cell in enumerate(cells, 1):
            value = cell.value
            if cell.ctype == xlrd.XL_CELL_DATE:
                form = book.format_map[book.xf_list[cell.xf_index].format_key].format_str
                epoch = MAC_EPOCH if book.datemode else WINDOWS_EPOCH
                value = from_excel(value, epoch, timedelta=is_timedelta_format(form))
            elif cell.ctype in (xlrd.XL_CELL_BOOLEAN, xlrd.XL_CELL_ERROR):
                value = bool(value) if cell.ctype == xlrd.XL_CELL_BOOLEAN else "#N/A"
            grid.put(row, column, value)
    return grid


_TABLE, _OFFICE, _TEXT = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{part}:1.0}}" for part in ("table", "office", "text")
)


def ods_sheets(stream: Any) -> Iterator[Sheet]:
    """Read from its XML, since no library shows an .ods file's merged cells and hidden rows."""
    with zipfile.ZipFile(stream) as archive, archive.open("content.xml") as content:
        root = ElementTree.parse(content).getroot()
    for table in root.iter(f"{_TABLE}table"):
        yield Sheet(table.get(f"{_TABLE}name", ""), True, partial(_ods_grid, table))


def _ods_grid(table: ElementTree.Element) -> Grid:
    def count(element: ElementTree.Element, what: str) -> int:
        return int(element.get(f"{_TABLE}number-{what}", 1))

    grid, row, filled = Grid(), 1, 0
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


def _ods_value(cell: ElementTree.Element) -> Value:
    kind = cell.get(f"{_OFFICE}value-type")
    saved = cell.get(f"{_OFFICE}{kind}-value") or cell.get(f"{_OFFICE}value", "")
    if any(key.endswith("value-type") and value == "error" for key, value in cell.items()):
        return "#N/A"
    if kind in ("float", "percentage", "currency") and saved:
        return float(saved)
    if kind == "date":
        return datetime.fromisoformat(saved)
    if kind == "time":
        hours, minutes, seconds = map(float, re.findall("[0-9.]+", saved))
        span = timedelta(hours=hours, minutes=minutes, seconds=seconds)
        return -span if saved.startswith("-") else span
    if kind == "boolean":
        return saved.lower() == "true"
    paragraphs = cell.findall(f"{_TEXT}p")
    if cell.get(f"{_TABLE}formula") and not paragraphs and kind != "string":
        return UNSAVED
    return "\n".join("".join(paragraph.itertext()) for paragraph in paragraphs)


READERS = {".xlsx": xlsx_sheets, ".xlsm": xlsx_sheets, ".xls": xls_sheets, ".ods": ods_sheets}
