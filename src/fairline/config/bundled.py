"""Files from outside `src` that the package needs: the demo's fixtures, the sample configs and the SQL recipes."""

from pathlib import Path

_PACKAGE = Path(__file__).parents[1]


def bundled(path: str) -> Path:
    """A wheel carries them inside the package, and a checkout has them at its top."""
    return _PACKAGE / path if (_PACKAGE / path).exists() else _PACKAGE.parents[1] / path
