"""Invites, as people type and paste them."""

import pytest

from retick.net.transports.invite import Invite, new_secret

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
