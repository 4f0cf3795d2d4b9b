"""How burn-in is cut into rounds, after each of which the proposal adapts."""

SHORTEST = 50
# Rounds start at this many steps for each dimension, and grow to about three times that.
STEPS_PER_DIMENSION = 50
GROWTH = 1.5
# The last round is long, since the screen learns from it alone. Its limit also bounds the memory,
# and what is evaluated again after a resume.
LAST_SHARE = 0.5
LONGEST = 16_000


def first_end(dimension: int, burn_in: int) -> int:
    return _end(0, max(min(STEPS_PER_DIMENSION * dimension, burn_in // 8), SHORTEST), burn_in)


def next_end(start: int, end: int, dimension: int, burn_in: int, is_cooling: bool) -> int:
    """The end of the round that follows start..end. Rounds stay short while beta rises fast."""
    length = end - start
    if is_cooling:
        return _end(end, length, burn_in)
    usual = min(max(3 * STEPS_PER_DIMENSION * dimension, burn_in // 20), LONGEST // 2)
    length = min(int(length * GROWTH), usual)
    is_last = burn_in - end - length / 2 <= min(LAST_SHARE * burn_in, LONGEST)
    return burn_in if is_last else _end(end, length, burn_in)


def _end(start: int, length: int, burn_in: int) -> int:
    """A round takes in any stub of burn-in that would follow it."""
    return start + length if start + 2 * length <= burn_in else burn_in
