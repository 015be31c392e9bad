"""De-vigs the markets of a .npy file, one call each. Prints seconds a market and the answers, by method and peer."""

import json
import sys
import time
from collections import defaultdict

import numpy as np
import shin
from penaltyblog.implied import calculate_implied

markets = np.load(sys.argv[1]).tolist()
NAMES = {"multiplicative": "multiplicative", "additive": "additive", "power": "power", "logit": "logarithmic"}
calls = [("shin", "shin", shin.calculate_implied_probabilities)] + [
    (method, "penaltyblog", lambda prices, name=name: calculate_implied(prices, name).probabilities)
    for method, name in (NAMES | {"shin": "shin"}).items()
]
found = defaultdict(list)
for method, peer, devig in calls:
    began = time.perf_counter()
    answers = [devig(prices) for prices in markets]
    found[method].append(((time.perf_counter() - began) / len(markets), peer, answers))
print(json.dumps(found))
