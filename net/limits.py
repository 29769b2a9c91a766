"""Every bound on what a peer sends, keeps or waits for. docs/protocol.md lists them."""

PROTOCOL_VERSION = 2

MAX_PEERS = 256  # connections to one host, admitted or not
MAX_MESSAGE_BYTES = 60_000
MAX_CONTROL_BYTES = 192 << 10  # a reassembled control message, other than a state
CHUNK_BYTES = 16 << 10
WINDOW_CHUNKS = 32  # sent and not yet acknowledged
MAX_WINDOW_CHUNKS = 1024  # the host's window grows up to this, to fit the link
MAX_MESSAGES_PER_POLL = 2048

MAX_DELAY = 60  # frames
MAX_PREDICTION = 120
MAX_AHEAD = 256  # how far past the receiver's clock an input may be
MAX_LEAP = 1 << 20  # and how far past its state, whatever the host says the time is
MAX_RUN_BYTES = 24_000  # of one seat in one message
MAX_RUNS = 64  # changes of one seat's input in one message
MAX_STEPS_PER_TICK = 64  # however many frames have come due since the last update
CATCH_UP_STEPS = 3  # in one tick besides those, for a peer that is behind
MAX_CLOCK_LEAD = 8  # how far a peer's clock may lead the last frame that it can run

CHECKSUMS_PER_SECOND = 4
STATE_PERIOD_S = 2.0
STATE_SENT_BYTES_PER_S = 16 << 10  # periodic states get rarer to stay under these two rates
STATE_RAW_BYTES_PER_S = 256 << 10
LARGE_STATE_BYTES = 1 << 20  # from here on, states are sent as patches, and a desync takes several updates
MAX_WAITING_CHECKPOINTS = 4096
KEPT_CHECKPOINTS = 4  # by the host, for a guest that differs on one of them
MAX_WAITING_STATES = 4
MAX_REPAIRS_PER_MINUTE = 10

LINGER_S = 1.0  # how long a peer that closes waits for its last messages to be acknowledged
MAX_LINGER_S = 5.0  # for a host whose spectators still answer, and lack the end of the match

LOADING_S = 120.0  # how long the others wait for a peer to load
RESERVED_S = 120.0  # how long the seats of a guest that timed out are kept for it
MAX_REMEMBERED_KEYS = 4096  # of guests that have gone, and of kicked ones
MAX_UNACKNOWLEDGED_S = 30.0  # a guest whose acknowledgements lag by more is dropped
MAX_BACKLOG_BYTES = 1 << 20  # of control messages to one peer, besides three states
SLOW_S = 10.0  # a guest that is this long behind, and not gaining, gives up

OWNER_BYTES = 16  # the digest of an identity
MAX_CHAT = 250  # characters
MAX_WAITING_COMMANDS = 1024  # of one seat
# Rates, each as what is allowed in a second and in one burst.
MESSAGE_RATE = 3000, 6000
BYTE_RATE = 4 << 20, 8 << 20
CONTROL_RATE = 40, 400
CHAT_RATE = 2, 10  # also of pauses; the host allows twice the burst, as a link may bunch them up
CALL_RATE = 1, 4  # connections with one key
FORWARD_RATE = 240, 16  # inputs of one guest that are passed on at once, in lockstep
REPAIR_RATE = 2 * MAX_REPAIRS_PER_MINUTE, 120 * MAX_REPAIRS_PER_MINUTE  # in sixtieths of a repair

# For the QUIC transport.
HANDSHAKE_RATE = 10, 16  # of calls that come directly, and as many through the relay
MAX_VISITS = 8  # calls from one home that have not proved anything yet
VISIT_S = 10.0  # how long they have for that
GUESS_RATE = 1, 16  # wrong codes

THIN_SLACK_S = 0.3  # a thin client gets no new state while more than a round trip and this is on the way
MAX_TELEPORTS = 4096  # in one state for a thin client
MAX_COPIES = 3  # of a thin client's state, in inputs messages, on a link that loses some
MAX_COPIED_BYTES = 800  # of those copies together
MAX_EARLY_PICTURES = 64  # copies that have overtaken an earlier state
MAX_EFFECT_BYTES = 96 << 10  # that wait for a thin client's next state

MAX_HEIRS = 2
MAX_CARD_BYTES = 512
HOST_SILENCE_S = 0.8  # after this the heirs vote, if a match is under way
GRACE_S = 1.0  # after a takeover, no input is replaced for being late
MAX_REJOIN_S = 20.0  # a guest that is further behind is sent a state, and not the inputs that it lacks
MAX_INHERITED_KEYS = 640  # of guests that have gone, and of kicked ones
MAX_TOLD_COMMANDS = 4096  # in one Ran
MAX_HINTING_PLAYERS = 8
STANDBY_RATE = 600, 1200  # votes and hints from one peer
