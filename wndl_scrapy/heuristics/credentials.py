"""Which names and values are passwords or tokens."""

from __future__ import annotations

import re

from wndl_scrapy.heuristics.names import any_of, slug

_PASSWORD = any_of(
    "password passwd passphrase passcode pass pwd pw psw secret passwort kennwort wachtwoord mdp senha "
    "contrase[nñ]a has[lł]o parola"
)
# The long ones are also found inside a word, as in `newpassword`.
_OTHER_CREDENTIAL = re.compile(
    r"passw|passphrase|passcode|secret|credential|authoriz|cookie|api_?key|(?:access|auth|api)_?token"
    r"|(?:^|_)(?:pin|otp|auth)(?:$|_)"
)


def is_password_name(name: str) -> bool:
    return _PASSWORD.search(slug(name)) is not None


def is_credential_name(name: str) -> bool:
    """Whether an input, a form control or a header of this name holds something that opens an account."""
    return is_password_name(name) or _OTHER_CREDENTIAL.search(slug(name)) is not None
