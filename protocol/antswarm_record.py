"""The record: all that a robot knows of its trial, as one array of 32-bit integers.

The host writes the settings and reads the rest. A checkpoint is the same array, little-endian.
Each name below is a place in it. FORMAT keeps its place in every later layout.
"""

RECORD_FORMAT = 1
RECORD_LENGTH = 184
RECORD_BYTES = 736  # with its name, six chunks of a micro:bit's filesystem
MAX_PROPERTIES = 8
MILLION = 1000000

CHECK = 0  # the CRC of all that follows, as last saved; UNSAVED if that write failed
SAVES = 1  # of two checkpoints, the one with more is the newer
UNSAVED = -1

# Settings
FORMAT = 2
SEED = 3
NUMBER = 4  # this robot's, from 0
ROBOTS = 5
LAST_ROUND = 6
ROUND_MS = 7
LANES = 8  # how many properties are counted
LEAD_IN = 9  # rounds of walking and sending before the first that counts
LEAD_OUT = 10  # and after the last, for the sake of robots that started later
LIMIT_MS = 11  # the motors stop then, whatever the round
REPORT_EVERY = 12
SAVE_EVERY = 13
SAMPLE_EVERY = 14
SAMPLE_FROM = 15  # a sample copies SAMPLE_WIDTH places, from this one on, to the series
SAMPLE_WIDTH = 16
WALK = 17
SPEED = 18  # percent
RUN_MS = 19
HALF_TURN_MS = 20
THRESHOLD = 21  # dBm
SHARE = 22
WEIGHTS = 23  # three, for the quorum; all 0 without one
BUTTON = 26  # the property that the button toggles, from 1; 0 for none
FACTOR = 27  # this and the next four are in millionths, for intervals; 0 when not known
QUANTILE = 28
SENSING_AREA = 29
SHARE_GAIN = 30
SHARE_FLOOR = 31
SATURATING = 32
BUTTON_START = 33  # if set, an armed robot starts at its button, and stays armed through a reboot
PROPERTIES = 34  # a bit for each; a progress line starts here
TRIAL = 35

# Progress
STATE = 36
ROUNDS = 37
HEARD = 38  # beacons
LOST = 39
SIGNAL = 40  # dBm of the latest beacon
DECISION = 41
SHARED_ROUNDS = 42
SHARED_ENCOUNTERS = 43
ENCOUNTERS = 44
MARKED = 45  # for each property in turn, its encounters and then its shared encounters

# Read only at the end
DECISION_ROUND = 61
REJECTED = 62
OVERFLOWS = 63  # negative if the board cannot tell
READINGS = 64  # the five counters of antswarm_reading
SERIES = 69

# STATE. It only ever rises, until the host frees a trial that has ended.
IDLE = 0
ARMED = 1
RUNNING = 2
FINISHED = 3
STOPPED = 4
REBOOTED = 5
FAILED = 6
TIMED_OUT = 7
