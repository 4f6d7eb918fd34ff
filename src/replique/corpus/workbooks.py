"""The sheets of an xlsx file, each as the CSV file that saving it would give."""

import csv
import re
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from io import BytesIO, TextIOWrapper
from typing import Any

from replique.corpus.files import MB, File
from replique.corpus.places import WORKBOOK, ZIP_STARTS, entry_of, open_zip

LARGEST_WORKBOOK = 512 * MB  # unzipped
MOST_CELLS = 25_000_000  # up to a sheet's last row and column: the empty ones take room too

_OUTLYING_CELL = re.compile(rb"""c r=["'](?![A-T]\d{1,6}["'])""")
_FILLED_CELL = re.compile(rb"""c r=["']([A-Z]{1,9})(\d{1,12})["'][^>]*+(?<!/)>""")


def is_workbook(file: File) -> bool:
    if file.gzipped or not file.magic.startswith(ZIP_STARTS):
        return False
    if not file.named:
        return file.path.suffix.lower() in (".xlsx", ".xlsm")
    with ExitStack() as zips:
        return WORKBOOK in open_zip(file, zips).namelist()


def sheets(file: File) -> Iterator[File]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    _check_limits(file)
    try:
        with file.open() as stream:
            book = CalamineWorkbook.from_filelike(stream)
        shown = [x.name for x in book.sheets_metadata if x.visible == SheetVisibleEnum.Visible]
        texts = {x: _as_csv(book.get_sheet_by_name(x, load_merged_cells=False)) for x in shown}
    except CalamineError as error:
        raise file.error(f"the workbook is damaged ({error}); save it again") from None
    filled = {name: text for name, text in texts.items() if text}
    for name, text in filled.items():
        sheet = replace(file, size=len(text), open=partial(BytesIO, text), packed_size=None)
        sheet.path = file.path.parent / f"{file.path.stem}.csv"
        if len(filled) > 1:
            sheet.name, sheet.depth = f"{file.name}, sheet {name}", max(1, file.depth)
            sheet.path = file.path / f"{name}.csv"
        yield sheet


def _check_limits(file: File) -> None:
    with ExitStack() as zips:
        archive = open_zip(file, zips)
        entries = [entry for entry in archive.infolist() if entry.filename.endswith(".xml")]
        if (size := sum(entry.file_size for entry in entries)) > LARGEST_WORKBOOK:
            raise file.error(
                f"inflates to {size // MB:,} MB, past the limit of {LARGEST_WORKBOOK // MB} MB "
                "for a workbook; save it as CSV"
            )
        for entry in entries:
            xml = entry_of(file, archive, entry).data()
            if _OUTLYING_CELL.search(xml) and (cells := _spanned_cells(xml)) > MOST_CELLS:
                raise file.error(
                    f"a sheet spans {cells:,} cells, past the limit of {MOST_CELLS:,}; "
                    "delete what lies far below or beside the table"
                )


def _spanned_cells(xml: bytearray) -> int:
    letters, height = set(), 0
    for cell in _FILLED_CELL.finditer(xml):
        letters.add(bytes(cell[1]))
        height = max(height, int(cell[2]))
    return height * max(map(_column_number, letters), default=0)


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**at for at, letter in enumerate(letters[::-1]))


def _as_csv(sheet: Any) -> bytes:
    if sheet.start is None:
        return b""
    data = BytesIO()
    text = TextIOWrapper(data, "utf-8", newline="")
    text.write("sep=,\r\n")
    csv.writer(text).writerows(map(_as_shown, sheet.iter_rows()))
    text.flush()
    return data.getvalue()


def _as_shown(row: list[Any]) -> list[Any]:
    """A sheet holds every number as a fraction: 7 is 7.0."""
    return [int(cell) if type(cell) is float and cell.is_integer() else cell for cell in row]
