"""Reads a table of numbers from a text file, as programs and spreadsheets save them."""

import array
import csv
import itertools
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TextIO

import numpy as np

from ...core import NOT_AVAILABLE
from ...core.config.errors import UserError
from ...core.math.history import Array
from ..progress import progress
from . import exports
from .columns import Column, plain

MAX_BYTES = 2 * 10**9
MAX_TITLE_LINES = 50
MAX_LINE = 100_000  # characters
MAX_COLUMNS = 1000
SEPARATORS = ',;\t| '
BLANKS = '', 'n/a', 'na', '#n/a', 'null', 'none', '-'
SPREADSHEET_ERROR = re.compile(r'#(N/A|[A-Z/0]+[!?])')  # as #REF!, which is no comment


class NoHeader(UserError):
    """No line of the file names the columns that are wanted."""


class _Layout(NamedTuple):
    line: int  # of the header, counting from 1; that before the first row if there is none
    separator: str
    cells: list[str]
    found: list[tuple[Column, int, str]]  # each column with its place and its unit
    sparse: bool = False  # whether the rows of other topics leave these columns empty


def read_table(
    path: Path, columns: Sequence[Column], headless: str = '', topic: str = ''
) -> dict[str, Array]:
    """Return those of the columns that the file has, in their own units; raise UserError.

    A blank cell is NOT_AVAILABLE, except in the first column, which must hold a finite number.
    `headless` names the columns of a file that has just so many and no header. Of an export
    with several topics, it is `topic` that is read.
    """
    try:
        if path.stat().st_size > MAX_BYTES:
            raise UserError(f'it is larger than the {MAX_BYTES:,} bytes allowed')
        with path.open(encoding='utf-8-sig', errors='replace') as file:
            lines = _lines(file)
            top = list(itertools.islice(lines, MAX_TITLE_LINES + 1))
            layout = _find_header(top, columns, headless.split(), topic)
            layout, factors = _read_units(top, layout)
            values = array.array('d')
            rows = _rows(itertools.chain(top[layout.line :], lines), layout)
            for row in progress(rows, 'reading'):
                values.extend(row)
    except OSError as error:
        raise UserError(f'{path}: {error.strerror}') from None
    except UserError as error:
        raise type(error)(f'{path}: {error}') from None
    except csv.Error as error:
        raise UserError(f'{path}: {error}') from None
    table = np.frombuffer(values).reshape(-1, len(factors))
    np.multiply(table, factors, out=table, where=table != NOT_AVAILABLE)
    return {column.name: table[:, i] for i, (column, _, _) in enumerate(layout.found)}


def _lines(file: TextIO) -> Iterator[str]:
    for number, line in enumerate(iter(lambda: file.readline(MAX_LINE + 2), ''), 1):
        if len(line) > MAX_LINE + 1 and '\0' not in line:
            raise UserError(f'line {number} is longer than the {MAX_LINE:,} characters allowed')
        yield line


def _cells(lines: Iterable[str], separator: str) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _split(line: str, separator: str) -> list[str]:
    if separator == ' ':  # There, a comment mark or a bracketed unit would count as a cell.
        line = re.sub(r'\s+(?=[(\[])', '', line.strip().lstrip('#% '))
    cells = list(next(_cells([line], separator), []))
    if len(cells) > MAX_COLUMNS and separator != ' ':
        raise UserError(f'it has {len(cells):,} columns, and {MAX_COLUMNS:,} are allowed')
    return cells[:MAX_COLUMNS]


def _find_header(
    top: list[str], columns: Sequence[Column], headless: list[str], topic: str
) -> _Layout:
    required = [column.name for column in columns if column.required]
    fewest = required
    for number, line in enumerate(top[:MAX_TITLE_LINES], 1):
        if '\0' in line:
            raise UserError('it is not UTF-8 text: save it as "CSV UTF-8"')
        for separator in SEPARATORS:
            cells = _split(line, separator)
            numeric = [cell for cell in cells if re.fullmatch(r'[-+\d.,eE\s]*\d\s*', cell)]
            if headless and len(numeric) == len(cells) == len(headless) and line[0] != '#':
                return _Layout(number - 1, separator, headless, _match(headless, columns, number))
            if (names := exports.headless(cells)) and set(required) <= set(names):
                return _Layout(number - 1, separator, names, _match(names, columns, number))
            if len(cells) - len(numeric) < 2:
                continue
            if names := exports.renamed(cells, [column.name for column in columns], topic):
                return _Layout(number, separator, cells, _match(names, columns, number), True)
            found = _match(cells, columns, number)
            missing = [name for name in required if name not in (c.name for c, _, _ in found)]
            if not missing:
                return _Layout(number, separator, cells, found)
            fewest = min(fewest, missing, key=len)
    if not ''.join(top).strip():
        raise UserError('it is empty')
    raise NoHeader(f'no header row has the columns {", ".join(fewest)}')


def _match(
    cells: list[str], columns: Sequence[Column], line: int
) -> list[tuple[Column, int, str]]:
    found, twice = [], []
    for column in columns:
        named = sorted(
            (*heading, i) for i, cell in enumerate(cells) if (heading := column.heading(cell))
        )
        if len(named) > 1 and named[0][0] == named[1][0]:
            twice.append(column.name)
        if named:
            found.append((column, named[0][2], named[0][1]))
    if twice and sum(c.required for c, _, _ in found) == sum(c.required for c in columns):
        raise UserError(f'line {line} has two columns named {twice[0]}')
    return found


def _read_units(top: list[str], layout: _Layout) -> tuple[_Layout, list[float]]:
    """Return the layout past any row of units, and each column's factor."""
    columns, places, units = map(list, zip(*layout.found, strict=True))
    below = next(
        (i for i in range(layout.line, len(top)) if top[i].strip(f'{SEPARATORS}\n')), layout.line
    )
    for index in layout.line - 2, below:
        cells = _split(top[index], layout.separator) if 0 <= index < len(top) else []
        given = [plain(cells[i]) if i < len(cells) else '' for i in places]
        known = sum(unit in own.units for own, unit in zip(columns, given, strict=True))
        if known > 1 or 0 < known == sum(map(bool, given)) or set(given) - {''} == {'-'}:
            for column, unit, other in zip(columns, units, given, strict=True):
                if unit and other not in ('', '-') and column.factor(unit) != column.factor(other):
                    raise UserError(f'{column.name} is given in both {unit} and {other}')
            units = [unit or other for unit, other in zip(units, given, strict=True)]
            layout = layout._replace(line=max(layout.line, index + 1))
    return layout, [column.factor(unit) for column, unit in zip(columns, units, strict=True)]


def _rows(lines: Iterable[str], layout: _Layout) -> Iterator[list[float]]:
    start, separator, header, found, sparse = layout
    reader, parsers = _cells(lines, separator), [(i, column.parse) for column, i, _ in found]
    width = max(i for i, _ in parsers) + 1
    values = [i for column, i, _ in found if column.name not in ('t', 'received')]
    for cells in _records(reader, start, separator):
        if sparse and len(cells) >= width and not any(cells[i] for i in values):
            continue
        try:
            row = [parse(cells[i]) for i, parse in parsers]
            if len(cells) <= len(header) and math.isfinite(row[0]):
                yield row
                continue
        except (ValueError, IndexError):
            pass
        where, text = f'line {start + reader.line_num}', ''.join(cells).strip()
        comment = text.startswith('#') and not SPREADSHEET_ERROR.match(text)
        if not text or comment or plain(text) == plain(''.join(header)):
            continue
        if len(cells) == 1 < width and not text[0].isdigit():
            raise UserError(f'{where}, {text[:40]!r}, is no row: remove it, or start it with #')
        if len(cells) < width or any(cell.strip() for cell in cells[len(header) :]):
            cause = (
                'is the file cut short?' if len(cells) < width else 'is a comma a decimal mark?'
            )
            raise UserError(f'{where} has {len(cells)} cells for {len(header)} columns: {cause}')
        row = [_number(cells[i], column, separator, where) for column, i, _ in found]
        if not math.isfinite(row[0]) or row[0] == NOT_AVAILABLE:
            raise UserError(f'{where} has no usable {found[0][0].name}')
        yield row


def _records(reader: Any, start: int, separator: str) -> Iterator[list[str]]:
    """Pass on a reader's records; raise UserError if a quote swallows the rows after it."""
    row = re.compile(rf'\n[-+\d.eE]+{re.escape(separator)}')
    while True:
        line = reader.line_num + 1
        try:
            cells = next(reader, None)
        except csv.Error:  # A cell has outgrown its limit, which no one line can make it do.
            cells = [f'\n0{separator}']
        if cells is None:
            return
        if reader.line_num > line and any(map(row.search, cells)):
            raise UserError(f'line {start + line} opens a quote that it does not close')
        yield cells


def _number(cell: str, column: Column, separator: str, line: str) -> float:
    text, where = cell.strip().replace('\N{MINUS SIGN}', '-'), f'{line}, {column.name}'
    if separator == ',' and re.fullmatch(r'-?[1-9]\d{0,2},\d{3}', text):
        raise UserError(f'{where}: the comma in {cell!r} may mark decimals or thousands')
    try:
        return NOT_AVAILABLE if text.lower() in BLANKS else column.parse(text.replace(',', '.'))
    except ValueError:
        raise UserError(f'{where}: {cell[:40]!r} is not a plain number') from None


def stacked(
    table: dict[str, Array], names: Iterable[str], missing: float = NOT_AVAILABLE
) -> Array:
    """Return these columns side by side, oldest row first, by the table's first column."""
    times = next(iter(table.values()))
    rows = np.column_stack([table.get(name, np.full(len(times), missing)) for name in names])
    steps = np.diff(times)
    return rows[::-1] if np.sum(steps < 0.0) > np.sum(steps > 0.0) else rows
