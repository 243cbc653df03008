"""The URLs that senders make of the xAPI endpoint that they are given.

Forwarders post to it as it is. Clients add `statements`, `xAPI/statements` or
`data/xAPI/statements`, with or without a slash of their own, and few retry after a 404.
"""

import re

_BASE = "(?:data/)?xapi(?://?(?:data|xapi|statements)){0,4}"
# For the router: each described path, and all that stands for it.
SPELLINGS = {
    "/xapi/statements": f"/{{spelling:(?i:{_BASE}/?)}}",
    "/xapi/about": f"/{{spelling:(?i:{_BASE}//?about/?)}}",
}


def is_xapi(path: str) -> bool:
    return bool(re.match(f"/{_BASE}(/|$)", path, re.IGNORECASE))
