"""An evaluation as one self-contained HTML page."""

import base64
import html
import io
from collections.abc import Iterable

from matplotlib.figure import Figure

from . import plots, summary
from .evaluation import Evaluation
from .recording import Recording

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; max-width: 58rem; margin: 2rem auto; padding: 0 1rem;
  color: #222; background: #fff }
h1 { overflow-wrap: anywhere } img { width: 100% } table { border-collapse: collapse }
th, td { padding: .15rem .8rem; text-align: left; border-bottom: 1px solid #ddd }
.errors td:nth-child(n+3), .errors th:nth-child(n+3) { text-align: right }
"""


def page(name: str, recording: Recording, evaluation: Evaluation) -> str:
    """Return the report on the recording called `name`."""
    latency = min(evaluation.errors, key=lambda candidate: abs(candidate - 0.2))
    figures = {
        'Error against latency': plots.error_against_latency(evaluation),
        'Track': plots.track(evaluation),
        f'Error over time, at a latency of {latency:g} s': plots.error_over_time(
            evaluation, latency
        ),
        'Commanded against measured velocity': plots.velocities(evaluation, recording),
    }
    title = html.escape(f'Motion prediction on {name}')
    facts = [*summary.facts(evaluation.summary), *(('note', note) for note in recording.notes)]
    return '\n'.join(
        [
            '<!DOCTYPE html><html lang="en"><meta charset="utf-8">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            f'<title>{title}</title><style>{_STYLE}</style><h1>{title}</h1>',
            '<p>Each odometry sample was held back by the latency, and each prediction compared',
            'with the odometry later recorded for the same instant. Lower is better.</p>',
            f'<table>{"".join(_row("td", fact) for fact in facts)}</table>',
            *(_section(heading, figure) for heading, figure in figures.items()),
            f'<h2>Errors</h2><table class="errors">{_row("th", summary.COLUMNS)}',
            *(_row('td', cells) for cells in summary.table(evaluation.summary)),
            '</table></html>\n',
        ]
    )


def _row(tag: str, cells: Iterable[str]) -> str:
    return f'<tr>{"".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in cells)}</tr>'


def _section(heading: str, figure: Figure) -> str:
    image = io.BytesIO()
    figure.savefig(image, format='png', dpi=150)
    source = f'data:image/png;base64,{base64.b64encode(image.getvalue()).decode()}'
    return f'<h2>{heading}</h2><img alt="{heading}" src="{source}">'
