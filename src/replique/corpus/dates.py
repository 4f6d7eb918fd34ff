from datetime import UTC, date, datetime


def day_of(seconds: float) -> date:
    return datetime.fromtimestamp(seconds, UTC).date()
