"""Makes predictions now and then only to check them later, so that questions change nothing."""

from .context import Context
from .estimator import exposure
from .localiser import Localiser
from .odometer import Odometer


def book(context: Context, odometer: Odometer, localiser: Localiser | None) -> None:
    """Enter this moment's prediction in the ledger: the localiser's, if one is given."""
    timeline = context.timeline
    t = timeline.seconds(timeline.now + round(context.settings.lookahead * 1e9))
    scene, states = odometer.trace(timeline.seconds(timeline.now), [t])
    if localiser:
        scene, states = localiser.trace(scene, [t], states)
    exposed = (localiser.exposure if localiser else exposure)(scene, t, states[0][1])
    (localiser or odometer).estimator.book(t, states[0], exposed)


def score(context: Context, odometer: Odometer, localiser: Localiser, now: float) -> None:
    """Enter on the scorecards what a consumer had at `now`, with us and without."""
    t = now + context.settings.lookahead
    scene, states = odometer.trace(now, [t])
    odometer.estimator.scorecard.book(t, states[0][0], *odometer.rivals(t))
    if localiser.track.newest:
        _, ((pose, _),) = localiser.trace(scene, [t], states)
        localiser.estimator.scorecard.book(t, pose, *localiser.rivals(t))
