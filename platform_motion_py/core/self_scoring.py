"""Keeps some predictions for later samples to score: for the covariance, and for the accuracy."""

from .model.scoring import ACCURACY_PERIOD_S
from .model.uncertainty import error_features
from .pipeline import Pipeline
from .queries import Queries

POSE_PRIORITY_S = 0.05  # left for a pose to start a score, or its freshest answers never get one


def keep_for_covariance(pipeline: Pipeline, queries: Queries, *, after_pose: bool) -> None:
    """Keep the prediction that a measurement has just led to, if one is due."""
    now, own, other = pipeline.timeline.arrival, pipeline.odometry, pipeline.localiser
    t = now + pipeline.settings.lookahead
    # Both tracks wait a little for a pose, so that one trajectory mostly serves both.
    due = t - POSE_PRIORITY_S if other.track.newest and not after_pose else t
    own_due = own.scorer.is_due(due, own.state.uncertainty)
    map_due = other.track.newest and other.scorer.is_due(due, other.state.uncertainty)
    if not (own_due or map_due) or queries.problem(now):
        return
    forecasts = queries.forecasts(now, t)
    state, map_state = queries.states(forecasts, t)
    if own_due:
        own.scorer.record(t, state, error_features(forecasts.odometry.inputs, t, state[1]))
    if map_due and forecasts.in_map and map_state:
        features = pipeline.anchor.error_features(forecasts.in_map.inputs, t, map_state[1])
        other.scorer.record(t, map_state, features)


def keep_for_accuracy(pipeline: Pipeline, queries: Queries, arrival: float) -> None:
    """Before an input is taken, keep what a consumer had at any scoring instant since the last."""
    now = arrival - arrival % ACCURACY_PERIOD_S
    if not pipeline.timeline.arrival <= now < arrival or queries.problem(now):
        return
    t = now + pipeline.settings.lookahead
    states = queries.states(queries.forecasts(now, t), t)
    lanes = pipeline.odometry, pipeline.localiser
    for lane, state, baselines in zip(lanes, states, queries.baselines(t), strict=True):
        if state:
            lane.scorer.compare(t, (state[0], *baselines))
