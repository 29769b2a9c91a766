"""Every bound on what a peer sends, keeps or waits for. docs/protocol.md lists them."""

PROTOCOL_VERSION = 1

MAX_PEERS = 256  # connections to one host, admitted or not
MAX_MESSAGE_BYTES = 60_000
MAX_CONTROL_BYTES = 64 << 10  # a reassembled control message, other than a state
CHUNK_BYTES = 16 << 10
WINDOW_CHUNKS = 32  # sent and not yet acknowledged
MAX_MESSAGES_PER_POLL = 2048

MAX_DELAY = 60  # frames
MAX_PREDICTION = 120
MAX_AHEAD = 256  # how far past the receiver's clock an input may be
MAX_RUNS = 64  # changes of one seat's input in one message
MAX_STEPS_PER_TICK = 4
MAX_CLOCK_LEAD = 8  # how far the host's clock may lead its simulation

CHECKSUMS_PER_SECOND = 4
STATE_PERIOD_S = 2.0
STATE_SENT_BYTES_PER_S = 16 << 10  # periodic states get rarer to stay under these two rates
STATE_RAW_BYTES_PER_S = 256 << 10
MAX_WAITING_CHECKPOINTS = 4096
MAX_WAITING_STATES = 4
MAX_REPAIRS_PER_MINUTE = 10

LINGER_S = 1.0  # how long a peer that closes waits for its last messages to be acknowledged
