"""Packing phrases of different lengths into lanes of one length."""

import bisect
from collections.abc import Sequence

import numpy as np


def assign_lanes(lengths: Sequence[int], lane_length: int) -> tuple[np.ndarray, np.ndarray, int]:
    """Each phrase's lane and its offset there, and the number of lanes: best fit, longest first."""
    lane_of, offset_of = [0] * len(lengths), [0] * len(lengths)
    free: list[tuple[int, int]] = []  # (room, lane), in order
    count = 0
    for phrase in sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True):
        tightest = bisect.bisect_left(free, (lengths[phrase], 0))
        if tightest < len(free):
            room, lane = free.pop(tightest)
        else:
            room, lane = lane_length, count
            count += 1
        lane_of[phrase], offset_of[phrase] = lane, lane_length - room
        if room > lengths[phrase]:
            bisect.insort(free, (room - lengths[phrase], lane))
    return np.array(lane_of, int), np.array(offset_of, int), count
