"""A real daemon with some constants changed, so that a test need not wait for minutes or megabytes."""

import sys

from rig import Daemon


class Tuned(Daemon):
    def __init__(self, folder, constants, config="", **environment):
        super().__init__(folder, config, **environment)
        self.constants = constants

    def command(self, *options):
        lines = [
            f"import fairline.{name.rpartition('.')[0]}; fairline.{name} = {value!r}"
            for name, value in self.constants.items()
        ]
        script = "\n".join([*lines, "from fairline.cli import main; main()"])
        return [sys.executable, "-c", script, *super().command(*options)[3:]]
