"""The offsets of this machine's time zone."""

import bisect
import time

_DAY = 86_400
# No zone changes its offset, and changes it back, in less than this.
_STEP = 6 * _DAY
# 2000-01-01. Earlier times get the offset of the present.
_EARLIEST = 946_684_800


def _offset_at(second: int) -> int:
    return time.localtime(second).tm_gmtoff


def offsets() -> list[tuple[int, int]]:
    """When each offset begins, in seconds since 1970, and its seconds east of UTC."""
    found = [(_EARLIEST, _offset_at(_EARLIEST))]
    for start in range(_EARLIEST, round(time.time()) + 5 * 365 * _DAY, _STEP):
        if _offset_at(start + _STEP) != found[-1][1]:
            change = start + bisect.bisect(
                range(start, start + _STEP), False, key=lambda at: _offset_at(at) != found[-1][1]
            )
            found.append((change, _offset_at(change)))
    return found
