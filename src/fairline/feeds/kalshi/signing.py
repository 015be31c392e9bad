"""Signs Kalshi's websocket upgrade. Importing this needs the `kalshi` extra."""

import base64
import time

from yarl import URL

from fairline.errors import FairlineError, missing_extra
from fairline.feeds.live.secrets import secret

try:
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ed25519, padding, rsa
except ImportError:
    raise missing_extra("Kalshi's websocket", "kalshi") from None


class Signer:
    def __init__(self, key_id_env: str, private_key_env: str) -> None:
        self._key_id = secret(key_id_env)
        if not (self._key_id.isascii() and self._key_id.isprintable()):
            raise FairlineError(f"{key_id_env} must hold the key's id, on one line")
        try:
            key = serialization.load_pem_private_key(secret(private_key_env).replace("\\n", "\n").encode(), None)
        except (ValueError, TypeError, UnsupportedAlgorithm):
            key = None
        if not isinstance(key, rsa.RSAPrivateKey | ed25519.Ed25519PrivateKey):
            raise FairlineError(f"{private_key_env} must hold the text of an RSA or Ed25519 PEM key with no password")
        self._key = key

    def headers(self, url: str) -> dict[str, str]:
        milliseconds = str(time.time_ns() // 10**6)
        text = f"{milliseconds}GET{URL(url).path}".encode()
        if isinstance(self._key, rsa.RSAPrivateKey):
            scheme = padding.PSS(padding.MGF1(hashes.SHA256()), padding.PSS.DIGEST_LENGTH)
            signature = self._key.sign(text, scheme, hashes.SHA256())
        else:
            signature = self._key.sign(text)
        return {
            "KALSHI-ACCESS-KEY": self._key_id,
            "KALSHI-ACCESS-TIMESTAMP": milliseconds,
            "KALSHI-ACCESS-SIGNATURE": base64.b64encode(signature).decode(),
        }
