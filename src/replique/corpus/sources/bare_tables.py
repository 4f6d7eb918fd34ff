"""Tables without a header, such as Tatoeba's: the first two columns of text are the pair."""

import re
from collections.abc import Iterator

from replique.corpus import columns, table_files
from replique.corpus.dates import days
from replique.corpus.files import File
from replique.corpus.pairing import chain_conversations
from replique.corpus.records import Pair, Tally
from replique.corpus.table_files import Row, Table

NAME = "table without a header"
SAMPLE = 200  # rows from which a column is judged

_ADVICE = "head the columns prompt and reply, or author and text"


def recognise(file: File) -> bool:
    return table_files.without_header(file) is not None


def read(files: list[File], tally: Tally) -> Iterator[list[Pair]]:
    for table in filter(None, map(table_files.without_header, files)):
        rows = _checked_rows(table)
        prompt, reply = _text_columns(table.file, rows[:SAMPLE])
        tally.notes.append(
            f"{table.file.name} has no header that names a prompt and a reply: columns "
            f"{prompt + 1} and {reply + 1} are read, from the first row on"
        )
        padded = (row + [""] * (reply + 1 - len(row)) for row in rows)
        yield chain_conversations([Pair(row[prompt], row[reply]) for row in padded])


def _checked_rows(table: Table) -> list[Row]:
    rows, width = [], 0
    for number, row in table.rows():
        if not width and len(row) > 1:
            width = len(row)
            names = [cell for cell in row if len(cell) > 2]
            if any(
                columns.find(r, names) is not None for r in ("prompt", "reply", "author", "text")
            ):
                raise table.file.error(f"the columns are {', '.join(row)[:200]}; {_ADVICE}", number)
        # With commas, a row of another width is more likely a text cut in two than an extra column.
        if table.separator != "\t" and len(row) not in (1, width):
            problem = f"{len(row)} cells after rows of {width}; quote texts that hold a "
            raise table.file.error(problem + repr(table.separator), number)
        rows.append(row)
    return rows


def _text_columns(file: File, rows: list[Row]) -> tuple[int, int]:
    rows = [row for row in rows if len(row) > 1]
    cells = [[cell for cell in column if cell.strip()] for column in zip(*rows, strict=False)]
    filled = [at for at, column in enumerate(cells) if column]
    if len(filled) > 2:
        # Read as pairs, a log would teach names and dates, with no secret kept out.
        if any(all(re.match(days.NUMERIC, c) for c in cells[at][-3:]) for at in filled[:3]):
            raise file.error(f"this looks like a message log; {_ADVICE} (and date)")
        if columns.plain(rows[0][0]) == "id":
            raise file.error(f"the columns are {', '.join(rows[0])[:200]}; {_ADVICE}")
        worded = [at for at in filled if not all(map(str.isdigit, cells[at]))]  # not ids
        filled = worded if len(worded) >= 2 else filled
    if len(filled) < 2:
        raise file.error(f"only one column holds text; {_ADVICE}")
    return filled[0], filled[1]
