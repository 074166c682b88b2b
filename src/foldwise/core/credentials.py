"""Keep credentials out of whatever is logged, stored or shown."""

import os
import re
from urllib.parse import unquote

HIDDEN = "***"
# A password may hold a slash; a port number before one is no password.
USER_INFO = re.compile(r"(?<=://)(?:[^/\s]+|[^/:\s]+:(?!\d+/)[^\s'\"]+)(?=@)")
SECRET_WORDS = r"(?:password|passwd|secret|token|auth_string|credentials?|[_-]key|signature)"
SECRET_NAME = re.compile(rf"{SECRET_WORDS}(?:_|$)", re.IGNORECASE)
SECRET_QUERY = re.compile(rf"([?&](?:[\w-]*{SECRET_WORDS}|sig|key|pwd)=)[^&\s'\"]+", re.IGNORECASE)
# Hiding a shorter value would garble ordinary words and numbers.
SHORTEST_SECRET = 6


def redacted(text: str) -> str:
    """`text` without the user part of any address, or any secret that the environment holds."""
    text = SECRET_QUERY.sub(rf"\1{HIDDEN}", USER_INFO.sub(HIDDEN, text))
    for secret in sorted(_secrets(), key=len, reverse=True):
        text = text.replace(secret, HIDDEN)
    return text


def _secrets() -> set[str]:
    found = set()
    for name, value in os.environ.items():
        if SECRET_NAME.search(name):
            found.add(value)
        for user_info in USER_INFO.findall(value):
            password = user_info.partition(":")[2]
            found |= {password, unquote(password)}
    return {secret for secret in found if len(secret) >= SHORTEST_SECRET}
