"""A tip's stream of poses. It is played out, unless the setting or a velocity that came with it has it predicted."""

import math

from ..runtime.compiler import kernel
from ..runtime.struct import Struct, struct
from .playout import Playout, is_playout_flowing
from .prediction import Prediction, is_prediction_flowing, reset


@struct
class Stream(Struct):
    is_predicted: bool
    playout: Playout
    prediction: Prediction


@kernel
def forget_stream(stream: Stream) -> None:
    """What the samples so far showed says nothing about the next."""
    playout = stream.playout
    playout.samples = playout.repeats = playout.doubts = playout.backlog.count = 0
    playout.is_playing = playout.is_held_up = False
    reset(stream.prediction)
    stream.prediction.age = math.inf


@kernel
def grow_older(stream: Stream, seconds: float) -> None:
    stream.prediction.age += seconds
    stream.playout.silence += seconds
    stream.playout.unheard += seconds


@kernel
def is_flowing(stream: Stream, period: float) -> bool:
    if stream.is_predicted:
        return is_prediction_flowing(stream.prediction, period)
    return is_playout_flowing(stream.playout, period)
