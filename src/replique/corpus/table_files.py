"""CSV and TSV into rows, whatever the separator and whatever stands above the header."""

import csv
import re
from collections.abc import Callable, Iterator, Sequence
from io import StringIO
from itertools import islice
from operator import itemgetter

from replique.corpus.files import LARGEST_FILE, File

SEPARATORS = "\t;,|"
TITLE_LINES = 30  # how far down a header is looked for

Row = list[str]

csv.field_size_limit(LARGEST_FILE - 1)


class Table:
    """A file's header and the rows below it. Without a header, every row."""

    def __init__(self, file: File, separator: str, header: Row, header_line: int) -> None:
        self.file = file
        self.separator = separator
        self.header = header
        self.header_line = header_line

    def rows(self) -> Iterator[tuple[int, Row]]:
        """Yield each row that is not empty, with its line number, as wide as the header."""
        # A header typed as "prompt, reply" shows that the spaces are layout, not text.
        padded = any(name != name.strip() for name in self.header)
        reader = csv.reader(
            self._lines(),
            delimiter=self.separator,
            quoting=csv.QUOTE_NONE if self._quotes_are_text() else csv.QUOTE_MINIMAL,
            skipinitialspace=padded,
            strict=not padded,
        )
        width, number = len(self.header), self.header_line + 1
        try:
            for row in reader:
                if 0 < width < len(row) and "".join(row[width:]).strip():
                    problem = f"more cells than the header's {width}; quote texts that hold a "
                    raise self.file.error(problem + repr(self.separator), number)
                if row != self.header and "".join(row).strip():
                    row += [""] * (width - len(row))
                    yield number, [cell.strip() for cell in row] if padded else row
                number = self.header_line + reader.line_num + 1
        except csv.Error:
            problem = 'a quoted cell is not closed properly; inside one, write each " as ""'
            raise self.file.error(problem, number) from None

    def cells(self, positions: Sequence[int | None]) -> Iterator[tuple[str, ...]]:
        """Yield each row's cells at two or more positions. None stands for an empty column."""
        pick = itemgetter(*(-1 if at is None else at for at in positions))
        for _, row in self.rows():
            row.append("")
            yield pick(row)

    def _lines(self) -> Iterator[str]:
        with self.file.stream() as text:
            yield from islice(text, self.header_line, None)

    def _quotes_are_text(self) -> bool:
        """Spreadsheets quote the cells of a TSV file. Data sets such as Tatoeba's do not."""
        if self.separator != "\t":
            return False
        try:
            rows = csv.reader(self._lines(), delimiter="\t", strict=True)
            return any("\t" in cell and "\n" in cell for row in rows for cell in row)
        except csv.Error:
            return True


def with_header(file: File, is_header: Callable[[Row], bool]) -> Table | None:
    """Find the first line that is a header under some separator."""
    for number, line in enumerate(islice(StringIO(file.head, newline=None), TITLE_LINES), 1):
        for separator in SEPARATORS:
            if separator in line:
                row = next(csv.reader([line], delimiter=separator))
                if is_header(row):
                    return Table(file, separator, row, number)
    return None


def without_header(file: File) -> Table | None:
    """Take the separator that cuts nearly every line. Prose has commas too, so those need .csv."""
    is_table = file.path.suffix.lower() in (".csv", ".tsv")
    hint = re.match(r"sep=(.)\r?\n", file.head)  # Excel's own
    separators = SEPARATORS if is_table else "\t"
    least_share = 0.6 if is_table else 0.8
    for separator in hint[1] if hint else separators:
        rows = csv.reader(StringIO(file.head, newline=None), delimiter=separator)
        widths = [len(row) for row in islice(rows, bool(hint), 200) if "".join(row).strip()]
        if widths and sum(width > 1 for width in widths) >= least_share * len(widths):
            return Table(file, separator, [], int(bool(hint)))
    if is_table and file.named and file.head.strip():
        raise file.error("only one column was found; a table needs a prompt and a reply")
    return None
