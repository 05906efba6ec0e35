"""The product's messages give remedies for the command line. These are the same remedies for the manager."""

from __future__ import annotations

import re

_REMEDIES = {
    r"wndl repair may mend the script; if the change .*": (
        "the manager looks for a repair; if the change is as it should be, accept it on the agent's page"
    ),
    r"look at it again without --only": "look again",
    r"take another with wndl snapshot --accept": "delete it, and the manager takes its own",
    r"raise --pages, or use --all": "its first pages lead to no whole row",
    r"leave out --details": "go without the records' own pages",
    r"give the session with --cookie or --header, or use wndl record": "record a script and upload it",
    r"give (\S+)=VALUE, a value in the inputs file, or \S+?(?=,|$|\n)": r"give \1 in the agent's inputs or secrets",
    r"(?<!\S)-s ([A-Z_]+)=": r"the agent's setting \1=",
}


def without_flags(message: str) -> str:
    for pattern, remedy in _REMEDIES.items():
        message = re.sub(pattern, remedy, message)
    return message
