"""Keeping secret inputs out of a job folder. A page may repeat one in any spelling, so all is encrypted."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Mapping
from typing import Any

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

_NONCE_BYTES = 12
_encode = json.JSONEncoder(separators=(",", ":")).encode


class Seal:
    """With no secret there is no key, and values are plain JSON."""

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
            return data
        nonce = os.urandom(_NONCE_BYTES)
        return nonce + self._cipher.encrypt(nonce, data, None)

    def unpack(self, data: bytes) -> Any:
        """Raises ValueError."""
        try:
            if self._cipher:
                data = self._cipher.decrypt(data[:_NONCE_BYTES], data[_NONCE_BYTES:], None)
        except InvalidTag:
            raise ValueError("an entry cannot be decrypted") from None
        return json.loads(data)
