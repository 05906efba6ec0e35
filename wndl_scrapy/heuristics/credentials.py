"""Which names and values are passwords or tokens.

The recorder asks, so that it writes none into a script. A snapshot asks, so that it stores none.
"""

from __future__ import annotations

import re

from wndl_scrapy.heuristics.names import any_of, slug

_PASSWORD_WORDS = (
    "password passwd passphrase passcode pwd pw psw secret passwort kennwort wachtwoord mdp senha "
    "mot_?de_?passe contrase[nñ]a has[lł]o parola(?!_chiave)"
)
_PASSWORD = any_of(f"{_PASSWORD_WORDS} pass")
_ONLY_A_PASSWORD = any_of(_PASSWORD_WORDS)
# These are a password only beside a user's name.
_ACCESS_CODE = any_of("pin pincode code otp credentials? clave p")
_USER = any_of("user username userid login email account")
_TOKEN = any_of(
    "token csrf xsrf csrftoken csrfmiddlewaretoken nonce sid session sessionid jsessionid phpsessid jwt key "
    "apikey auth authorization signature ticket"
)

# This is searched for in a name as it is written, and finds the long words inside others, as in `newpassword`.
# Take nothing out of it: stored snapshots lack the headers that it matches, and would no longer replay.
_CREDENTIAL = re.compile(
    r"passw|passphrase|passcode|secret|credential|authoriz|cookie|api[\W_]?key|(?:access|auth|api)[\W_]?token"
    r"|(?:^|[\W_])(?:pass|pwd?|pin|otp|auth)(?:$|[\W_])",
    re.IGNORECASE,
)
# These words have everyday meanings too, so they count only where they say what the value is:
# in `userPin` and `pinCode`, but not in `pinColor`.
_SHORT_CREDENTIAL = re.compile(
    r"(?:^|_)(?:pass|pin|otp|auth)\d?"
    r"(?:_(?:code|key|phrase|hash|number|value|header|field|input|confirm|confirmation|again|repeat|new|old))?$"
)
_EVERYDAY_PHRASE = any_of(
    "(?:boarding|day|season|annual|bus|rail|ski|travel|guest|game|mountain|first|second)_pass (?:map|lapel)_pin"
)

_BEARER_MEMBERS = frozenset({"access_token", "token", "jwt", "auth_token"})
_SESSION_TOKEN = re.compile(r"csrf|xsrf|token|nonce|session", re.IGNORECASE)
# In data, `session_date` and `token_name` are ordinary members.
_TOKEN_MEMBER = re.compile(r"csrf|xsrf|(?:token|nonce|jwt|session(?:_?id|_?key)?)$", re.IGNORECASE)
_SESSION_COOKIE = re.compile(r"sess|sid|token|auth|csrf|xsrf|nonce|login|member|jwt|remember", re.IGNORECASE)
_NAMED_TOKEN = re.compile(
    rb"""(?:token|csrf|jwt|secret|sess(?:ion)?[_-]?id|api[_-]?key)["']? ?[:=] ?["']?([\w.~+%-]{16,})""",
    re.IGNORECASE,
)

# A shorter value, such as a cookie's `en` or `1`, is all over any page and opens no account.
SHORTEST_TOKEN = 6
_LONG_WITH_A_DIGIT = re.compile(r"(?=.*\d)\S{12,}")
# No word is this long, and none changes between letters and digits this often.
_LONGER_THAN_A_WORD = 32
_MANY_ALTERNATIONS = 3
_JWT = re.compile(r"eyJ[\w-]+\.eyJ")
_SCHEME = re.compile(r"(?:Basic|Bearer|Token|JWT) +", re.IGNORECASE)


def is_password_name(name: str) -> bool:
    return _PASSWORD.search(slug(name)) is not None


def is_access_code_name(name: str) -> bool:
    """Whether a parameter of this name, such as `pin`, is the password if it is sent with a user's name."""
    return _ACCESS_CODE.fullmatch(slug(name)) is not None


def is_user_name(name: str) -> bool:
    """Whether a parameter of this name says who signs in."""
    return _USER.search(slug(name)) is not None


def is_token_name(name: str) -> bool:
    """Whether a parameter of this name may hold a token. `key` and `session` may, so look at the value too."""
    return _TOKEN.search(slug(name)) is not None


def is_bearer_token_name(name: str) -> bool:
    """Whether a member of this name, in the answer to a login, is the token for an Authorization header."""
    return slug(name) in _BEARER_MEMBERS


def is_session_token_name(name: str) -> bool:
    """Whether a hidden control, a <meta> or a header of this name holds a token, whatever its value."""
    return _SESSION_TOKEN.search(name) is not None


def is_credential_name(name: str) -> bool:
    """Whether an input, a form control or a header of this name holds something that opens an account."""
    words = slug(name)
    if _CREDENTIAL.search(name) or _ONLY_A_PASSWORD.search(words):
        return True
    return _SHORT_CREDENTIAL.search(words) is not None and not _EVERYDAY_PHRASE.search(words)


def is_secret_member_name(name: str) -> bool:
    """Whether a member of a JSON page holds a secret. Most members are data, so this asks for more evidence."""
    words = slug(name)
    if _CREDENTIAL.search(name) or _TOKEN_MEMBER.search(name) or _ONLY_A_PASSWORD.search(words):
        return True
    return _SHORT_CREDENTIAL.search(words) is not None and is_user_name(name)


def is_session_cookie(name: str, value: str) -> bool:
    if _LONG_WITH_A_DIGIT.fullmatch(value):
        return True
    return len(value) >= SHORTEST_TOKEN and _SESSION_COOKIE.search(name) is not None


def tokens_in(content: bytes) -> list[str]:
    """The values that follow a token's name in a link, an attribute or a page's program."""
    values = [found.decode() for found in _NAMED_TOKEN.findall(content)]
    return [value for value in values if _LONG_WITH_A_DIGIT.fullmatch(value)]


def looks_generated(value: str) -> bool:
    """Whether a value looks like a token rather than like something that a person chose."""
    for run in re.findall(r"[A-Za-z0-9]{8,}", value):
        alternations = len(re.findall(r"\d[A-Za-z]|[A-Za-z]\d", run))
        if alternations >= _MANY_ALTERNATIONS or len(run) >= _LONGER_THAN_A_WORD:
            return True
    return False


def is_jwt(value: str) -> bool:
    return _JWT.match(value) is not None


def split_scheme(header: str) -> tuple[str, str]:
    """A header's value as its scheme, such as `Bearer ` with the space, and the credential that follows."""
    scheme = _SCHEME.match(header)
    return (scheme[0], header[scheme.end() :]) if scheme else ("", header)
