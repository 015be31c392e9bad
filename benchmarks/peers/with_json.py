"""Unpacks Odds API recordings and calls json.loads on each line. Prints the lines."""

import json
import sys

from xopen import xopen

lines = 0
for path in sys.argv[1:]:
    with xopen(path, "rb", threads=0) as file:
        for line in file:
            json.loads(line)
            lines += 1
print(lines)
