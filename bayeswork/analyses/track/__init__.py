"""The running mean of a stream of rows, with and without forgetting."""

from bayeswork.analyses.track.result import TrackResult
from bayeswork.analyses.track.run import track, track_into
from bayeswork.analyses.track.tracker import Tracker

__all__ = ["TrackResult", "Tracker", "track", "track_into"]
