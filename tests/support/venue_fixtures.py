import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ed25519

from venues import Kalshi, Polymarket


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")


@pytest.fixture
def use_key(monkeypatch):
    def use(key):
        form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        monkeypatch.setenv("KALSHI_KEY_ID", "key-id-for-the-tests")
        monkeypatch.setenv("KALSHI_PRIVATE_KEY", key.private_bytes(*form).decode())
        return key.public_key()

    return use


@pytest.fixture
async def kalshi(use_key):
    async with Kalshi().serving() as venue:
        venue.public_key = use_key(ed25519.Ed25519PrivateKey.generate())
        yield venue


@pytest.fixture
async def polymarket():
    async with Polymarket().serving() as venue:
        yield venue
