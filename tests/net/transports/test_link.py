"""The simulated tcp link against real kernel TCP (Reno), measured at a round trip of 100 ms."""

from itertools import accumulate
from random import Random

import pytest

from retick.net.transports.link import Link, Path


def delays_ms(lanes, loss_percent, outages=False):
    """How long each 60 Hz input takes. Every message also carries the inputs before it."""
    path, arrivals = Path(Link(rtt_ms=100, loss_percent=loss_percent), Random(1), lanes), []
    for frame in range(60_000):
        if outages and frame % 180 == 90:
            path.cut_until = frame / 60 + 0.125
        arrivals += path.arrivals(frame / 60, False)
    first = list(accumulate(reversed(arrivals), min))[::-1]
    return sorted(1000 * (when - frame / 60) for frame, when in enumerate(first))


def late_percent(delays):
    return 100 * sum(delay > 133.4 for delay in delays) / len(delays)


@pytest.mark.parametrize(
    ("lanes", "loss_percent", "measured"),
    [(1, 1, 2.6), (1, 5, 17.9), (1, 10, 32.3), (4, 1, 0), (4, 5, 0.1), (4, 10, 0.9)],
)
def test_the_share_of_late_inputs_under_loss(lanes, loss_percent, measured):
    assert late_percent(delays_ms(lanes, loss_percent)) == pytest.approx(measured, rel=0.4, abs=0.1)


@pytest.mark.parametrize(("lanes", "measured"), [(1, 9.4), (4, 5.5)])
def test_the_share_of_late_inputs_with_an_outage_every_three_seconds(lanes, measured):
    assert late_percent(delays_ms(lanes, 0, outages=True)) == pytest.approx(measured, rel=0.3)


@pytest.mark.parametrize(("lanes", "median", "worst"), [(1, 68, 301), (4, 52, 86)])
def test_the_typical_and_the_99th_percentile_delay(lanes, median, worst):
    delays = delays_ms(lanes, 5)
    assert (delays[30_000], delays[59_400]) == pytest.approx((median, worst), rel=0.3)
