import shlex
import sys


class FairlineError(Exception):
    """A mistake that the user can mend. Its message names the cause and is shown as it is."""


def install_command(requirement: str) -> str:
    """For this Python, since a plain `pip` may belong to another environment."""
    return f"{shlex.quote(sys.executable)} -m pip install '{requirement}'"


def missing_extra(feature: str, extra: str) -> FairlineError:
    return FairlineError(f"{feature} needs the {extra} extra. Install it with: {install_command(f'fairline[{extra}]')}")
