"""One packet per source, pooled into a Dirichlet: alpha = prior + sum of w * nu * p.

log w is a weighted sum of the features below. Gaps between lines are measured in units of sqrt(p(1-p)),
so 0.02 is one point at even money.
"""

import math
from typing import Annotated, NamedTuple

from fairline.jit.compiler import kernel
from fairline.jit.records import Floats, Name, Table

FEATURES = ("disagreement", "age", "lead", "echo", "margin", "limit", "distance", "handicap")
DISAGREEMENT, AGE, LEAD, ECHO, MARGIN, LIMIT, DISTANCE, HANDICAP = range(len(FEATURES))
Features = Annotated[Floats, ("f8", len(FEATURES))]

PRIOR = 1.0  # pseudo-observations, spread evenly over the outcomes
USUAL_GAP = 0.035
FULL_LEAD_MOVE = 0.03  # a move this large earns the whole lift for leading
SUSPECT_GAP = 0.25
SMALL_GAP = 0.025  # a book nearer the centre than this has little direction, so a tiny change cannot swing its weight
# What a move of the expected score by one deviation does to a price near even money:
GAP_PER_DEVIATION, LOG_ODDS_PER_DEVIATION = 0.8, 1.6
SHARED_HOURS = (0.25, 1.0, 6.0, 24.0, 120.0)  # times to the start at which a model gives the shared error
SharedNu = Annotated[Floats, ("f8", len(SHARED_HOURS))]


class Packet:
    book: Name
    name: Name  # of a user's own packet
    group: int  # negative for books that copy each other, else the book's own name
    nu: float
    learned: float  # the factor in that
    # Shifts toward the first side, in deviations of the score:
    carry: float
    offset: float
    drift: float
    sibling_drift: float  # the book's recent move toward home in the event's other market
    vouches: bool  # it counts toward the sources that an alert needs
    features: Features
    vote: float  # 0 when suspect; copies share 1
    weight: float  # w * nu


class Packets(NamedTuple):
    """Room for one market's evidence: a row per packet and a column per outcome."""

    rows: Table[Packet]
    chances: Floats
    quoted: Floats  # the chances before their shifts
    drifts: Floats  # how far each chance has lately moved
    centre: Floats
    mean: Floats  # the result
    books_mean: Floats  # the same without the user's packets
    spare: Floats


@kernel
def pool(packets: Packets, count: int, outcomes: int, weights: Floats, shared_nu: float) -> float:
    """Fill `packets.mean` and return the posterior's nu, which is 0 when there is no evidence."""
    if outcomes == 2:  # as a constant, so that the compiler unrolls the loops over outcomes
        return _pool(packets, count, 2, weights, shared_nu)
    return _pool(packets, count, outcomes, weights, shared_nu)


@kernel
def _pool(packets: Packets, count: int, outcomes: int, weights: Floats, shared_nu: float) -> float:
    _share_votes(packets, count, outcomes)
    if not _find_centre(packets, count, outcomes):
        return 0.0
    total = PRIOR
    for k in range(outcomes):
        packets.mean[k] = PRIOR / outcomes
    for i in range(count):
        packet = packets.rows[i]
        _compare_with_centre(packets, i, outcomes)
        _shift(packets, i, outcomes)
        log_w = 0.0
        for f in range(len(FEATURES)):
            log_w += weights[f] * packet.features[f]
        packet.weight = packet.vote * packet.nu * math.exp(log_w)
        total += packet.weight
        for k in range(outcomes):
            packets.mean[k] += packet.weight * packets.chances[i, k]
    for k in range(outcomes):
        packets.mean[k] = packets.books_mean[k] = packets.mean[k] / total
    return 1 / (1 / total + 1 / shared_nu)  # the books share the news still to come


@kernel
def add_own(packets: Packets, row: int, outcomes: int, nu: float) -> bool:
    """Add a packet to a posterior of size `nu`, unless that would leave an outcome with nothing."""
    weight = packets.rows[row].weight
    for k in range(outcomes):
        packets.spare[k] = (nu * packets.mean[k] if nu else 0.0) + weight * packets.chances[row, k]
        if packets.spare[k] <= 0:
            return False
    for k in range(outcomes):
        packets.mean[k] = packets.spare[k] / (nu + weight)
    return True


@kernel
def chance_of(share: float, winners: int) -> float:
    """With several winners, the pooled shares sum to 1 and the chances to their number."""
    return min(share * winners, 1 - 1e-9)


@kernel
def shared_nu_at(knots: Floats, hours: float) -> float:
    """The cap on nu at `hours` before the start: its variance is linear between the knots."""
    if hours <= SHARED_HOURS[0]:
        return float(knots[0])
    for i in range(1, len(SHARED_HOURS)):
        if hours < SHARED_HOURS[i]:
            share = (hours - SHARED_HOURS[i - 1]) / (SHARED_HOURS[i] - SHARED_HOURS[i - 1])
            return float(1 / ((1 - share) / knots[i - 1] + share / knots[i]))
    return float(knots[len(SHARED_HOURS) - 1])


@kernel
def lean(chances: Floats, outcomes: int, favourite: float, first: float, draw: float) -> None:
    """Correct a book's bias: stretch the log chances by `favourite`, and shift those of columns 0 and 2."""
    total = 0.0
    for k in range(outcomes):
        shift = first if k == 0 else draw if k == 2 else 0.0
        chances[k] = math.exp((1 + favourite) * math.log(chances[k]) + shift)
        total += chances[k]
    for k in range(outcomes):
        chances[k] /= total


@kernel
def _shift(packets: Packets, i: int, outcomes: int) -> None:
    packet = packets.rows[i]
    for k in range(outcomes):
        packets.quoted[i, k] = packets.chances[i, k]
    shift = packet.carry + packet.offset + packet.drift
    if shift:
        factor = math.exp(LOG_ODDS_PER_DEVIATION * shift / 2)
        first, second = packets.chances[i, 0], packets.chances[i, 1]
        total = 1 + first * (factor - 1) + second * (1 / factor - 1)
        packets.chances[i, 0], packets.chances[i, 1] = first * factor, second / factor
        for k in range(outcomes):
            packets.chances[i, k] /= total


@kernel
def _share_votes(packets: Packets, count: int, outcomes: int) -> None:
    for i in range(count):
        packets.rows[i].vote = 1.0
    for k in range(outcomes if count >= 3 else 0):
        _silence_suspects(packets, count, k)
    for i in range(count):
        packet = packets.rows[i]
        if packet.group < 0 and packet.vote:
            copies = 0
            for j in range(count):
                other = packets.rows[j]
                same_market = other.features[HANDICAP] == packet.features[HANDICAP]
                copies += other.group == packet.group and same_market and other.vote > 0
            packet.vote = 1 / copies


@kernel
def _silence_suspects(packets: Packets, count: int, k: int) -> None:
    """A line far from the median is a typo or a reversed market, however sharp its book."""
    low, high = 1.0, 0.0
    for i in range(count):
        low, high = min(low, packets.chances[i, k]), max(high, packets.chances[i, k])
    if (high - low) ** 2 <= SUSPECT_GAP**2 * min(low * (1 - low), high * (1 - high)):
        return
    ordered = packets.spare
    for i in range(count):
        j = i
        while j and ordered[j - 1] > packets.chances[i, k]:
            ordered[j] = ordered[j - 1]
            j -= 1
        ordered[j] = packets.chances[i, k]
    median = (ordered[(count - 1) // 2] + ordered[count // 2]) / 2
    for i in range(count):
        if (packets.chances[i, k] - median) ** 2 > SUSPECT_GAP**2 * median * (1 - median):
            packets.rows[i].vote = 0.0


@kernel
def _find_centre(packets: Packets, count: int, outcomes: int) -> bool:
    """The mean by votes, then again with far lines discounted as under a Student-t error."""
    for discounted in range(2):
        total = 0.0
        for i in range(count):
            gap = _gap_squared(packets, i, outcomes) / (outcomes - 1) if discounted else 0.0
            packets.spare[i] = packets.rows[i].vote / (1 + gap / (2 * USUAL_GAP) ** 2)
            total += packets.spare[i]
        if total == 0:
            return False
        for k in range(outcomes):
            centre = 0.0
            for i in range(count):
                centre += packets.spare[i] * packets.chances[i, k]
            packets.centre[k] = centre / total
    return True


@kernel
def _gap_squared(packets: Packets, i: int, outcomes: int) -> float:
    gap = 0.0
    for k in range(outcomes):
        gap += (packets.chances[i, k] - packets.centre[k]) ** 2 / packets.centre[k]
    return gap


@kernel
def _compare_with_centre(packets: Packets, i: int, outcomes: int) -> None:
    """A book that stands apart is doubted, unless it has just moved there, here or in its other market."""
    packet, centre = packets.rows[i], packets.centre
    gap_squared = _gap_squared(packets, i, outcomes)
    gap = math.sqrt(gap_squared + SMALL_GAP**2)
    moved_away = 0.0
    for k in range(outcomes):
        moved_away += packets.drifts[i, k] * (packets.chances[i, k] - centre[k]) / centre[k]
    toward_home = (packets.chances[i, 0] - centre[0]) - (packets.chances[i, 1] - centre[1])
    packet.features[DISAGREEMENT] = math.log(1 + gap_squared / (outcomes - 1) / USUAL_GAP**2)
    packet.features[LEAD] = min(max(moved_away / gap / FULL_LEAD_MOVE, -1.0), 1.0)
    packet.features[ECHO] = min(max(packet.sibling_drift * toward_home / gap / FULL_LEAD_MOVE, -1.0), 1.0)
