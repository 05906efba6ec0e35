"""Keeping secret inputs out of our files. A page may repeat one in any spelling, so all is encrypted."""

from __future__ import annotations

import hashlib
import os
import zlib
from collections.abc import Mapping
from functools import partial
from typing import Any

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from wndl_scrapy.web.json_text import dump_json, load_json

_NONCE_BYTES = 12
_CHECK_BYTES = 4
_encode = partial(dump_json, ensure_ascii=True, separators=(",", ":"))


class Cipher:
    """With no secret there is no key, and values are plain JSON after a checksum."""

    def __init__(self, secrets: Mapping[str, str], salt: bytes) -> None:
        password = _encode(sorted(secrets.items())).encode()
        keys = hashlib.scrypt(password, salt=salt, n=2**14, r=8, p=1) if secrets else b""
        self._cipher = AESGCM(keys[:32]) if keys else None
        self._digest_key = keys[32:]

    def digest(self, value: object) -> bytes:
        return hashlib.blake2b(_encode(value).encode(), digest_size=16, key=self._digest_key).digest()

    def pack(self, value: object) -> bytes:
        data = _encode(value).encode()
        if self._cipher is None:
            return _checksum(data) + data
        nonce = os.urandom(_NONCE_BYTES)
        return nonce + self._cipher.encrypt(nonce, data, None)

    def unpack(self, data: bytes) -> Any:
        """Raises ValueError."""
        if self._cipher is None:
            if data[:_CHECK_BYTES] != _checksum(text := data[_CHECK_BYTES:]):
                raise ValueError("an entry is damaged")
            return load_json(text)
        try:
            return load_json(self._cipher.decrypt(data[:_NONCE_BYTES], data[_NONCE_BYTES:], None))
        except InvalidTag:
            raise ValueError("an entry cannot be decrypted") from None


def _checksum(data: bytes) -> bytes:
    return zlib.crc32(data).to_bytes(_CHECK_BYTES)
