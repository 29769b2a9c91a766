"""The in-memory network: a route for each pair, bandwidth, and links that change."""

import pytest
from games import SHOOTER

import retick as rt
from retick.net.transports.memory import End, Hub
from retick.net.transports.transport import HOST_KEY
from retick.testing import Network


def arrivals(hub, sender, receiver, *messages):
    """After how long each message arrives. Each is its size, and whether it is a control message."""
    key = HOST_KEY if receiver is hub.host else receiver.key
    sender.send([(key, bytes(size), control) for size, control in messages])
    times = [when - hub.time for when, *_ in sorted(receiver.inbox, key=lambda entry: entry[1])]
    hub.advance_to(hub.time + 100)
    shown = HOST_KEY if sender is hub.host else sender.key
    assert [key for key, _ in receiver.receive()] == [shown] * len(times)
    return pytest.approx(times)


def test_each_pair_has_a_link_of_its_own_that_can_change():
    hub = Hub(0)
    host = End(hub, b"0", rt.Link(), hosts=True)
    one, other = (End(hub, key, rt.Link(rtt_ms=ms)) for key, ms in ((b"1", 40), (b"2", 100)))
    assert arrivals(hub, one, other, (1, False)) == [] and one.path(other.key) is None
    one.call(other.key, other.listen())
    pairs = (host, one), (other, host), (one, other), (other, one)
    assert [arrivals(hub, *pair, (1, False)) for pair in pairs] == [[0.02], [0.05], [0.07], [0.07]]
    hub.route(one, other).change(rt.Link(rtt_ms=10))
    assert [arrivals(hub, *pair, (1, False)) for pair in pairs] == [[0.02], [0.05], [0.005], [0.005]]


def test_messages_queue_for_bandwidth_and_inputs_overtake_a_download():
    hub = Hub(0)
    host, guest = End(hub, b"0", rt.Link(), hosts=True), End(hub, b"1", rt.Link(kbit_per_s=80))
    sent = (9900, True), (9900, True), (900, False), (9900, True)
    assert arrivals(hub, host, guest, *sent) == [1, 2, 0.1, 3.1]


def test_a_wrong_link_is_explained():
    network = Network()
    host, stranger = network.host(SHOOTER, players=2), Network().join(SHOOTER)
    for other in (host, stranger):
        with pytest.raises(ValueError, match="two different peers of this network"):
            network.set_link(host, other, rt.Link())
    with pytest.raises(ValueError, match="kbit_per_s must be a number from 1 up"):
        rt.Link(kbit_per_s=0)
