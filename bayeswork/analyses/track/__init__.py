"""The running mean of a stream of rows, with and without forgetting."""

from bayeswork.analyses.track.command import track, tracking_into
from bayeswork.analyses.track.result import TrackResult
from bayeswork.analyses.track.tracker import Tracker

__all__ = ["TrackResult", "Tracker", "track", "tracking_into"]
