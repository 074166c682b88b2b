import time
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from foldwise import InputError
from foldwise.flows.cron import cron_schedule, local_timezone


@pytest.mark.parametrize(
    ("line", "timezone", "says"),
    [
        ("nightly", "UTC", "not a cron expression"),
        ("0 3 * *", "UTC", "not a cron expression"),
        ("0 3 * * *", "Asia/Tokio", "'Asia/Tokyo'"),
        ("0 0 3 * * *", "UTC", "6 fields"),
        ("0 3 30 2 *", "UTC", "never fires"),
        ("0 3 31 4,6 *", "UTC", "never fires"),
    ],
)
def test_a_bad_schedule_is_refused(line, timezone, says):
    with pytest.raises(InputError, match=says):
        cron_schedule(line, timezone)


@pytest.mark.parametrize("line", ["0 3 29 2 *", "0 3 31 * *", "*/5 * * * mon-fri", "@daily"])
def test_a_line_that_fires_however_rarely_is_taken(line):
    assert cron_schedule(line, "Asia/Tokyo").cron == line


@pytest.fixture
def zone_under(monkeypatch):
    def zone(tz):
        monkeypatch.setenv("TZ", tz)
        time.tzset()
        return local_timezone()

    yield zone
    monkeypatch.undo()
    time.tzset()


def test_a_rule_in_tz_gets_the_name_of_a_zone_with_that_clock(zone_under):
    assert zone_under("JST-9") == "Asia/Tokyo"
    central = ZoneInfo(zone_under("CET-1CEST,M3.5.0,M10.5.0/3"))
    year = datetime.now().year + 1
    assert [datetime(year, month, 1, tzinfo=central).strftime("%z") for month in (1, 7)] == [
        "+0100",
        "+0200",
    ]
    with pytest.raises(InputError, match="--timezone"):
        zone_under("ODD-3:17")
