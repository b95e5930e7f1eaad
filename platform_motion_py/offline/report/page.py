"""An evaluation as one self-contained HTML page."""

import base64
import html
import io
from collections.abc import Iterable

from matplotlib.figure import Figure

from ..evaluate import Evaluation
from ..recording import Recording
from . import plots, summary

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; max-width: 58rem; margin: 2rem auto; padding: 0 1rem;
  color: #222; background: #fff }
h1 { overflow-wrap: anywhere } img { width: 100% } table { border-collapse: collapse }
th, td { padding: .15rem .8rem; text-align: left; border-bottom: 1px solid #ddd }
.verdict { border-left: 4px solid #0072b2; padding-left: 1rem } .verdict p { margin: .3rem 0 }
.verdict p:first-child { font-size: 1.2rem; font-weight: bold } .verdict table { margin: 1rem 0 }
pre { background: #f3f3f3; padding: .6rem; white-space: pre-wrap; overflow-wrap: anywhere }
.errors td + td, .errors th + th { text-align: right }
"""


def page(name: str, recording: Recording, evaluation: Evaluation) -> str:
    """Return the report on the recording called `name`."""
    latency, trace, document = evaluation.latency, evaluation.verdict.trace, evaluation.document
    headline, *details = (
        f'<p>{html.escape(sentence)}</p>' for sentence in document['verdict']['sentences']
    )
    when = 'as recorded' if recording.timed else f'at a latency of {latency:g} s'
    figures = {
        f'Track, {when}': plots.track(trace),
        f'Error over time, {when}': plots.error_over_time(trace),
        'Error against an injected latency': plots.error_against_latency(document['errors']),
        'Velocity': plots.velocities(evaluation.injected[latency].track, recording),
    }
    title = html.escape(f'Motion prediction on {name}')
    facts = [*summary.facts(document), *(('note', note) for note in recording.notes)]
    return '\n'.join(
        [
            '<!DOCTYPE html><html lang="en"><meta charset="utf-8">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            f'<title>{title}</title><style>{_STYLE}</style><h1>{title}</h1>',
            '<section class="verdict">',
            headline,
            _table(summary.verdict_table(evaluation.verdict)),
            *details,
            f'<pre>{html.escape(document["verdict"]["launch"])}</pre></section>',
            '<p>The pose that a consumer would read at each tick is compared with what was later',
            'recorded for that instant. An injected latency is judged only at the moment when a',
            'sample arrives. Lower is better.</p>',
            *(_section(heading, figure) for heading, figure in figures.items()),
            f'<h2>The recording</h2><table>{"".join(_row("td", fact) for fact in facts)}</table>',
            '<h2>Errors at an injected latency</h2>',
            _table(summary.injected_table(document)),
            '</html>\n',
        ]
    )


def _table(table: summary.Table) -> str:
    rows = [_row('td' if number else 'th', cells) for number, cells in enumerate(table)]
    return f'<table class="errors">{"".join(rows)}</table>'


def _row(tag: str, cells: Iterable[str]) -> str:
    return f'<tr>{"".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in cells)}</tr>'


def _section(heading: str, figure: Figure) -> str:
    image = io.BytesIO()
    figure.savefig(image, format='png', dpi=150)
    source = f'data:image/png;base64,{base64.b64encode(image.getvalue()).decode()}'
    return f'<h2>{heading}</h2><img alt="{heading}" src="{source}">'
