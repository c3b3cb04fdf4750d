"""Whether work that was stopped is the same work that is now asked for."""

import json
from collections.abc import Mapping
from typing import Any


def differences(stored: Mapping[str, Any], wanted: Mapping[str, Any]) -> list[str]:
    """The names under which two identities differ. `stored` has been through JSON, so `wanted` goes through it too."""
    wanted = json.loads(json.dumps(wanted))
    return [name for name in {**wanted, **stored} if stored.get(name) != wanted.get(name)]
