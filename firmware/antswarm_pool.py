"""Sharing by radio: robots pool their counts over the radio's whole reach, far beyond an encounter's.

Each round a robot takes the mean of the means that it heard, and works its own count in. So all come to hold
the swarm's mean rate since the start. How far the robots' own rates scatter about that says what it is worth.
Algorithm 2's own counts are left alone. Each round: `overhear` some beacons, `tally`, then `settle_pool`.
"""

from antswarm_density import Counts
from antswarm_reading import add_to_mean
from antswarm_record import ROBOTS, STRIDE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from antswarm_types import NewColumn, Record

UNIT = 1 << 14  # an encounter a round, for a robot with its fleet's sensing area
LARGEST = 0xFFFFFE  # that a beacon holds
# These are judgements, whose effects benchmarks/radios.py measures.
PLAUSIBLE_TIMES, PLAUSIBLE_MORE = 4, 8 * UNIT  # a count beyond these, set against one's own, is not believed
SPREADING_ROUNDS = 15  # a pool speaks for twice the robots in reach, and after these for three times
RECENT_ROUNDS = 30
RECENT_FACTOR = 3  # the variance factor over so short a time
CALM_ROUNDS = 10  # after a restart, before the next change can be noticed
SURPRISE = 100 * UNIT  # encounters more or fewer than expected, beyond those of two rounds


class Pool:
    def __init__(self, column: "NewColumn") -> None:
        self.area = column("i")  # its own, in thousandths of the fleet's
        # What its beacons tell. Each mean is exact, as it keeps its remainder.
        self.count = column("q")
        self.mean, self.mean_rest = column("q"), column("q")
        self.marked_mean, self.marked_rest = column("q"), column("q")
        self.scatter = column("q")  # the square of its own rate's distance from the mean, over that mean
        self.rate, self.rate_rest = column("q"), column("q")
        # Sums over the beacons of this round
        self.heard, self.counts, self.scatters = column("q"), column("q"), column("q")
        self.lead, self.marked_lead = column("q"), column("q")
        # Eight times the fading means of two of those
        self.voices, self.all_scatters = column("q"), column("q")
        # The estimate, as the independent rounds and encounters that it is worth, in 128ths
        self.smooth_rounds, self.smooth_total, self.smooth_marked = column("q"), column("q"), column("q")
        # The recent rate, which starts afresh when either of Page's two sums shows a change
        self.recent, self.usual, self.age = column("q"), column("q"), column("q")
        self.rise, self.fall, self.changes = column("q"), column("q"), column("q")
        self.recent_rounds, self.recent_total = column("q"), column("q")


def is_pooled(record: "Record", number: int, sequence: int) -> bool:
    """A robot has no time for every beacon. Different robots take different ones."""
    return (number + sequence) % record[STRIDE] == 0


def overhear(pool: Pool, i: int, count: int, mean: int, marked_mean: int, scatter: int) -> None:
    own = pool.mean[i]
    if max(count, mean) <= PLAUSIBLE_TIMES * max(own, pool.count[i]) + PLAUSIBLE_MORE:
        pool.heard[i] += 1
        pool.counts[i] += count
        pool.scatters[i] += scatter
        pool.lead[i] += mean - own
        pool.marked_lead[i] += marked_mean - pool.marked_mean[i]


def settle_pool(
    pool: Pool, counts: Counts, i: int, record: "Record", others: int, marked_others: int
) -> None:
    rounds, voices = counts.rounds[i], pool.heard[i] + 1
    count = min(1000 * UNIT // pool.area[i] * others, LARGEST)
    marked_count = min(1000 * UNIT // pool.area[i] * marked_others, LARGEST)
    if rounds == 1:  # it has no mean of its own yet
        pool.lead[i] += count
        pool.marked_lead[i] += marked_count
    mean = pool.mean[i] = max(0, pool.mean[i] + pool.lead[i] // voices)
    marked = pool.marked_mean[i] = max(0, pool.marked_mean[i] + pool.marked_lead[i] // voices)
    pool.lead[i] %= voices
    pool.marked_lead[i] %= voices
    add_to_mean(pool.mean, pool.mean_rest, i, count, rounds)
    add_to_mean(pool.marked_mean, pool.marked_rest, i, marked_count, rounds)
    add_to_mean(pool.rate, pool.rate_rest, i, count, rounds)
    distance = abs(pool.rate[i] - mean)
    pool.count[i] = count
    pool.scatter[i] = min((distance >> 4) * ((distance << 8) // (mean + 1)) >> 4, LARGEST)

    fading = min(rounds // 4 + 1, 8)  # at first the scatter falls quickly
    pool.voices[i] += (8 * voices - pool.voices[i]) // fading
    pool.all_scatters[i] += (8 * (pool.scatters[i] + pool.scatter[i]) - pool.all_scatters[i]) // fading
    scatter = max(pool.all_scatters[i] // pool.voices[i], UNIT // rounds, mean >> 10, 16)
    reached = (pool.voices[i] - 8) * record[STRIDE] // 12 * (2 + (rounds > SPREADING_ROUNDS))
    halves = max(1, min(reached, 2 * record[ROBOTS]) - 7)  # of robots; less 3.5 widens z to Student's t
    pool.smooth_rounds[i] = (UNIT << 10) // scatter * halves >> 4
    pool.smooth_total[i] = (mean << 8) // scatter * halves >> 2
    pool.smooth_marked[i] = (min(marked, mean) << 8) // scatter * halves >> 2
    _follow(pool, i, pool.counts[i] + count, voices, rounds * max(halves >> 1, voices))
    pool.heard[i] = pool.counts[i] = pool.scatters[i] = 0


def _follow(pool: Pool, i: int, counts: int, voices: int, pooled: int) -> None:
    """Page's test for a doubling (1 / ln 2 is 23 / 16) and for a halving, against the rate before it."""
    expected = pool.usual[i] * voices >> 4
    if pool.age[i] >= CALM_ROUNDS:
        pool.rise[i] = max(0, pool.rise[i] + counts - 23 * expected)
        pool.fall[i] = max(0, pool.fall[i] + 23 * expected // 2 - counts)
    if max(pool.rise[i], 2 * pool.fall[i]) > 32 * expected + SURPRISE:
        pool.changes[i] += 1
        pool.age[i] = pool.rise[i] = pool.fall[i] = 0
    age = pool.age[i] = min(pool.age[i] + 1, RECENT_ROUNDS)
    pool.recent[i] += (counts // voices - pool.recent[i]) // age
    if not (pool.rise[i] or pool.fall[i]):
        pool.usual[i] = pool.recent[i]
    # Its variance is the pool's own, and that of resting on fewer counts than the `pooled` ones.
    worth = (age * voices << 15) // RECENT_FACTOR
    worth //= 1 + 256 - (age * voices << 8) // pooled + worth // (pool.smooth_rounds[i] + 1)
    pool.recent_rounds[i], pool.recent_total[i] = worth, worth * (pool.recent[i] >> 6) >> 8
