"""Prints Markdown tables, a row at a time."""


def row(*cells: object) -> None:
    """Print a row."""
    print('|', ' | '.join(map(str, cells)), '|', flush=True)


def head(*titles: object) -> None:
    """Start a table whose columns, but for the first, hold numbers."""
    print()
    row(*titles)
    print('|---' + '|--:' * (len(titles) - 1) + '|')
