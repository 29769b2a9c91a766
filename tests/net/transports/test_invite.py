"""Invites, as people type and paste them."""

import pytest

from retick.net.transports.invite import Invite, new_secret, parse_relay

INVITE = Invite("192.168.1.5", 7700, "0123456789ABCDEF")


@pytest.mark.parametrize(
    "typed",
    [str.lower, " {}\n".format, "{}.".format, '"{}"'.format, "tcp://{}".format, "\ufeff{}".format]
    + [lambda text, new=new: text.replace("-", new) for new in ("", " ", "–")]
    + ["invite: {}\r\n".format, " Invite : '{}'".format, '"INVITE:{}"'.format]
    + [lambda text: text.replace("/01", "/Ol")],
)
def test_an_invite_works_as_people_type_it(typed):
    assert Invite.parse(typed(str(INVITE))) == INVITE


@pytest.mark.parametrize("host", ["::1", "fe80::1%eth0", "game.example.org", "invite"])
def test_an_invite_carries_any_kind_of_address(host):
    invite = Invite(host, 1, new_secret())
    assert Invite.parse(str(invite)) == invite


def test_any_one_wrong_character_or_swap_is_a_typing_mistake():
    code = str(INVITE).partition("/")[2].replace("-", "")
    wrong = [code[:at] + "Z" + code[at + 1 :] for at in range(17) if code[at] != "Z"]
    for text in wrong + [code[:at] + code[at + 1] + code[at] + code[at + 2 :] for at in range(16)]:
        with pytest.raises(ValueError, match="typing mistake"):
            Invite.parse(f"h:1/{text}")


ROOM = Invite("relay.example.org", 7701, "01Q4M9XA2TD", "relay")
SAID = [
    str,
    str.lower,
    " {}\r\n".format,
    '"{}".'.format,
    "Code: {}".format,
    "invite: {}".format,
    "[20:15] sam: join me, {} - see you there!".format,
    "12/26/2026, 20:15 - sam: {}".format,
    "a very-good-game {}".format,
    lambda text: f"join me {text.replace('-', '‑')}",
    lambda text: f"Room code: {text.replace('-', ' ')}",
    lambda text: f"the code is **{text.replace('-', '')}**?",
    lambda text: text.replace("/", " / "),
    lambda text: text.replace("01Q", "oIQ"),
    *(lambda text, new=new: text.replace("-", new) for new in ("", " ", " - ", "–", "_", ".")),
    lambda text: text.replace("01Q4", "０１Ｑ４"),
]


@pytest.mark.parametrize("typed", SAID)
def test_a_room_code_works_as_people_say_and_type_it(typed):
    assert Invite.parse(typed(ROOM.code), " relay.example.org ") == ROOM
    assert Invite.parse(typed(str(ROOM)), "another.example.org:1") == Invite.parse(typed(str(ROOM))) == ROOM


@pytest.mark.parametrize("invite", [INVITE, ROOM, Invite("::1", 7700, "01Q4M9XA2TD", "udp")], ids=str)
def test_an_invite_says_its_kind_also_among_other_words(invite):
    for text in (str(invite), f"12:00:01 the relay has opened the room of {invite}", f"{invite} or {invite}"):
        assert Invite.parse(text.replace("udp", "UDP")) == invite


def test_any_one_wrong_character_or_swap_in_a_room_code_is_a_typing_mistake():
    code = ROOM.code.replace("-", "")
    wrong = [
        code[:at] + char + code[at + 1 :] for at in range(12) for char in "23456789ABCDEFGHJKMNPQRSTUVWXYZ"
    ]
    for text in {*wrong, *(code[:at] + code[at + 1] + code[at] + code[at + 2 :] for at in range(11))} - {
        code
    }:
        with pytest.raises(ValueError, match="typing mistake"):
            Invite.parse(text, "relay.example.org")


@pytest.mark.parametrize(
    ("text", "relay", "words"),
    [
        (ROOM.code, None, "give the relay too"),
        (ROOM.code[:-1], "r", "has 11 characters instead of 12"),
        (f"r:1/{ROOM.code}X", None, "has 13 characters instead of 12"),
        (str(INVITE)[:-2], None, "has 16 characters instead of 17"),
        (f"{ROOM.code} or 0000-0000-0000", "r", "more than one"),
        ("relay.example.org:7701", "r", "not an invite"),
        ("", None, "not an invite"),
        ("a" * 10**6, "r", "not an invite"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_is_no_invite_is_explained(text, relay, words):
    with pytest.raises(ValueError, match=words):
        Invite.parse(text, relay)


def test_a_space_after_udp_does_not_make_the_host_a_relay():
    invite = Invite("192.0.2.7", 7700, ROOM.secret, "udp")
    assert Invite.parse(f"come to {invite}".replace("//", "// ")) == invite


def test_a_typing_mistake_among_other_words_is_called_one():
    for text in (f"12/26 sam: {ROOM.code}", f"a very-good-game {ROOM.code}", f"join me, {ROOM}!"):
        with pytest.raises(ValueError, match="typing mistake"):
            Invite.parse(text.replace("M9XA", "M9XB"), "relay.example.org")


@pytest.mark.parametrize(
    "typed",
    ["{}", "{}:7701/", "{} : 7701", '"{}:7701"', "<{}>", "{}：7701", "\ufeff{}\r\n", "UDP://{}:7701"],
)
def test_a_relays_address_works_as_people_type_it(typed):
    assert parse_relay(typed.format("relay.example.org")) == ("relay.example.org", 7701)


@pytest.mark.parametrize("typed", ["0.0.0.0:7701", "[::]:7701", "*", ":7701", "7701", "relay.example.org:0"])
def test_the_address_on_which_a_relay_listens_is_none_to_dial(typed):
    with pytest.raises(ValueError, match="needs an address to dial"):
        parse_relay(typed)


def test_a_long_code_with_a_stray_space_is_never_taken_for_the_room_code_that_it_begins_with():
    invite = Invite("192.0.2.7", 7700, ROOM.code.replace("-", "") + "WXYZ")
    for text in (str(invite), str(invite).replace("-", ""), str(invite).replace("-", " ").lower()):
        for at in range(text.index("/"), len(text)):
            for gap in " \n":
                assert Invite.parse(f"invite: {text[:at]}{gap}{text[at:]}") == invite
    for char in "abcdefghjkmnpqrstvwxyz0123456789":  # one of these is the check of such a long code
        assert Invite.parse(f"{ROOM} sent{char}") == ROOM
