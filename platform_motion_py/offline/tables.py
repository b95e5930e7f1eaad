"""Reads a table of numbers from a CSV file, as programs and spreadsheets save them."""

import array
import csv
import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from ..core import NOT_AVAILABLE
from ..core.errors import UserError
from ..core.signal import Array
from .files import progress

MAX_BYTES = 2 * 10**9
MAX_TITLE_LINES = 50
MAX_LINE = 100_000  # characters
SEPARATORS = ',;\t| '
SPREADSHEET_ERROR = re.compile(r'#(N/A|[A-Z/0]+[!?])')  # as #REF!, which is no comment


def read_table(
    path: Path,
    required: Sequence[str],
    optional: Sequence[str] = (),
    parsers: Mapping[str, Callable[[str], float]] | None = None,
) -> tuple[list[str], Array]:
    """Return the names found, `required` first, and their columns; raise UserError.

    Names match in any letter case and order. An empty cell is NOT_AVAILABLE, except in the first
    required column, which must hold a finite number. `parsers` replace `float` for some columns.
    """
    try:
        if path.stat().st_size > MAX_BYTES:
            raise UserError(f'it is larger than the {MAX_BYTES:,} bytes allowed')
        with path.open(encoding='utf-8-sig', errors='replace') as file:
            line, separator, header = _find_header(file, required)
            names = [*required, *(name for name in optional if name.lower() in header)]
            columns = [(n, header.index(n.lower()), (parsers or {}).get(n, float)) for n in names]
            values = array.array('d')
            for row in progress(_rows(file, line, separator, header, columns), 'reading'):
                values.extend(row)
    except OSError as error:
        raise UserError(f'{path}: {error.strerror}') from None
    except (UserError, csv.Error) as error:
        raise UserError(f'{path}: {error}') from None
    return names, np.frombuffer(values).reshape(-1, len(names))


def _cells(lines: Iterator[str], separator: str) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _name(cell: str) -> str:
    """Return a column's name without its case, word breaks, comment mark or bracketed unit."""
    return re.sub(r'[(\[].*|[\s_]', '', cell).lstrip('#%').lower()


def _find_header(file: TextIO, required: Sequence[str]) -> tuple[int, str, list[str]]:
    """Return the header's line number, its separator and its names."""
    wanted = [name.lower() for name in required]
    fewest, empty = list(required), True
    for number in range(1, MAX_TITLE_LINES + 1):
        line = file.readline(MAX_LINE)
        empty = empty and not line.strip()
        if '\0' in line:
            raise UserError('it is not UTF-8 text: save it as "CSV UTF-8"')
        for separator in SEPARATORS:
            header = [_name(cell) for cell in next(_cells(iter([line]), separator), [])]
            missing = [name for name in required if name.lower() not in header]
            if not missing:
                if twice := [name for name in wanted if header.count(name) > 1]:
                    raise UserError(f'line {number} has two columns named {twice[0]}')
                return number, separator, header
            fewest = min(fewest, missing, key=len)
    raise UserError(
        'it is empty' if empty else f'no header row has the columns {", ".join(fewest)}'
    )


def _rows(
    file: TextIO,
    header_line: int,
    separator: str,
    header: list[str],
    columns: list[tuple[str, int, Callable[[str], float]]],
) -> Iterator[list[float]]:
    reader = _cells(iter(lambda: file.readline(MAX_LINE), ''), separator)
    width = max(index for _, index, _ in columns) + 1
    for cells in reader:
        try:
            row = [parse(cells[index]) for _, index, parse in columns]
            if len(cells) <= len(header) and math.isfinite(row[0]):
                yield row
                continue
        except (ValueError, IndexError):
            pass
        where, text = f'line {header_line + reader.line_num}', ''.join(cells).strip()
        comment = text.startswith('#') and not SPREADSHEET_ERROR.match(text)
        if not text or comment or [_name(cell) for cell in cells] == header:
            continue
        if len(cells) < width or any(cell.strip() for cell in cells[len(header) :]):
            cause = (
                'is the file cut short?' if len(cells) < width else 'is a comma a decimal mark?'
            )
            raise UserError(f'{where} has {len(cells)} cells for {len(header)} columns: {cause}')
        row = [_number(cells[i], parse, separator, f'{where}, {n}') for n, i, parse in columns]
        if not math.isfinite(row[0]) or row[0] == NOT_AVAILABLE:
            raise UserError(f'{where} has no usable {columns[0][0]}')
        yield row


def _number(cell: str, parse: Callable[[str], float], separator: str, where: str) -> float:
    text = cell.strip().replace('\N{MINUS SIGN}', '-')
    if separator == ',' and re.fullmatch(r'-?[1-9]\d{0,2},\d{3}', text):
        raise UserError(f'{where}: the comma in {cell!r} may mark decimals or thousands')
    try:
        return parse(text.replace(',', '.')) if text else NOT_AVAILABLE
    except ValueError:
        raise UserError(f'{where}: {cell[:40]!r} is not a plain number') from None
