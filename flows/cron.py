"""A cron line and a time zone, checked, as a Prefect schedule."""

import time
from datetime import datetime
from zoneinfo import ZoneInfo, available_timezones

from prefect.schedules import Cron, Schedule
from tzlocal import get_localzone_name

from foldwise.core.errors import InputError, unknown_name
from foldwise.prefect_server.internals import next_firing

FIELDS = 'Give minute, hour, day, month and weekday, in quotes: "0 3 * * *" is 03:00 each day.'
SECONDS_A_DAY = 86_400


def cron_schedule(line: str, timezone: str) -> Schedule:
    if timezone not in available_timezones():
        raise unknown_name("time zone", timezone, ["UTC", *sorted(available_timezones())])
    if (fields := len(line.split())) > 5:
        # Some schedulers read a sixth field as leading seconds, and Prefect as trailing ones.
        raise InputError(f"'{line}' has {fields} fields, and a cron line has five.", FIELDS)
    try:
        schedule = Cron(line, timezone=timezone)
    except ValueError:
        raise InputError(f"'{line}' is not a cron expression.", FIELDS) from None
    if next_firing(line, timezone) is None:
        raise InputError(f"'{line}' never fires: no date has that day and month.", FIELDS)
    return schedule


def local_timezone() -> str:
    """The name of a zone whose clock agrees with this machine's for the coming year.

    TZ may hold a rule, such as JST-9, in place of a name; Prefect takes only names.
    """
    days = [time.time() + day * SECONDS_A_DAY for day in range(366)]
    offsets = [time.localtime(day).tm_gmtoff for day in days]

    def agrees(name: str) -> bool:
        clocks = (datetime.fromtimestamp(day, ZoneInfo(name)).utcoffset() for day in days)
        return all(
            clock is not None and clock.total_seconds() == offset
            for clock, offset in zip(clocks, offsets, strict=True)
        )

    def has_other_abbreviation(name: str) -> bool:
        return datetime.now(ZoneInfo(name)).tzname() != time.localtime().tm_zone

    known = available_timezones() - {"localtime"}
    if (name := get_localzone_name() or "UTC") in known and agrees(name):
        return name
    if agreeing := sorted(filter(agrees, known)):
        return min(agreeing, key=has_other_abbreviation)
    raise InputError(
        "This machine's clock follows no named time zone.",
        "Name one with --timezone, such as Asia/Tokyo or UTC.",
    )
