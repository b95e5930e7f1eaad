"""An evaluation as one self-contained HTML page."""

import base64
import html
import io
from collections.abc import Iterable

from matplotlib.figure import Figure

from ..analysis.adoption import Trial
from ..analysis.evaluation import Evaluation
from ..analysis.replay import Setup
from . import plots, summary
from .verdict import headline

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; max-width: 58rem; margin: 2rem auto; padding: 0 1rem;
  color: #222; background: #fff }
h1 { overflow-wrap: anywhere } img { width: 100% } table { border-collapse: collapse }
th, td { padding: .15rem .8rem; text-align: left; border-bottom: 1px solid #ddd }
.verdict { border-left: 4px solid #0072b2; padding-left: 1rem } .verdict p { margin: .3rem 0 }
.verdict p:nth-child(4) { font-weight: bold }  /* the answer, after the three figures */
pre { background: #f3f3f3; padding: .6rem; white-space: pre-wrap; overflow-wrap: anywhere }
.errors td:nth-child(n+3), .errors th:nth-child(n+3) { text-align: right }
"""


def page(name: str, setup: Setup, evaluation: Evaluation, trial: Trial) -> str:
    """Return the report on the recording called `name`."""
    latency, recording = evaluation.latency, setup.recording
    verdict = evaluation.summary['verdict']
    experience = headline(trial, recording)
    when = 'as recorded' if recording.timed else f'at a latency of {latency:g} s'
    figures = {
        f'Track, {when}': plots.track(experience),
        f'Error over time, {when}': plots.error_over_time(experience),
        'Error against an injected latency': plots.error_against_latency(evaluation),
        'Velocity': plots.velocities(evaluation, recording),
    }
    title = html.escape(f'Motion prediction on {name}')
    facts = [*summary.facts(evaluation.summary), *(('note', note) for note in recording.notes)]
    return '\n'.join(
        [
            '<!DOCTYPE html><html lang="en"><meta charset="utf-8">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            f'<title>{title}</title><style>{_STYLE}</style><h1>{title}</h1>',
            '<section class="verdict">',
            *(f'<p>{html.escape(sentence)}</p>' for sentence in verdict['sentences']),
            f'<pre>{html.escape(verdict["launch"])}</pre></section>',
            '<p>The pose that a consumer would read at each tick is compared with what was later',
            'recorded for that instant. An injected latency is judged only at the moment when a',
            'sample arrives. Lower is better.</p>',
            *(_section(heading, figure) for heading, figure in figures.items()),
            f'<h2>The recording</h2><table>{"".join(_row("td", fact) for fact in facts)}</table>',
            '<h2>Errors at an injected latency</h2>',
            f'<table class="errors">{_row("th", summary.COLUMNS)}',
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
