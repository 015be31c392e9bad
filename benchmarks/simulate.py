"""Times the bookmaker-and-punter study beside a plain vectorised numpy version of it.

    python benchmarks/simulate.py [--scenarios 1000] [--seasons 1000]

Each runs in a process of its own, so that its peak memory is its own. fairline's is the whole command,
start-up included, once numba's cache is warm.
"""

import argparse
import json
import os
import subprocess
import sys
import time

import numpy as np


def plain_scenario(random, seasons):
    """The same games, bets, scores and correlations as fairline's, as whole-array operations."""
    book_sigma, punter_sigma, punter_bias = random.uniform((0.01, 0.01, -0.1), (0.1, 0.15, 0.1))
    truth = random.beta(0.579 * 4.3, 0.421 * 4.3, (seasons, 200))
    book = random.normal(truth, book_sigma).clip(0.01, 0.99)
    punter = random.normal(truth + punter_bias, punter_sigma).clip(0.01, 0.99)
    home_won = random.random(truth.shape) < truth

    implied = (book + 0.010281).clip(1.05 - 1 / 1.01, 1 / 1.01)
    on_home = punter > implied
    odds = 1 / np.where(on_home, implied, 1.05 - implied)
    stake = ((np.where(on_home, punter, 1 - punter) * odds - 1) / (odds - 1)).clip(0)
    profit = (on_home == home_won) * odds - 1
    kelly_profit, kelly_staked = (stake * profit).sum(axis=1), stake.sum(axis=1)
    level_return = ((stake > 0) * profit).sum() / (stake > 0).sum()

    misses = abs(home_won - punter), abs(home_won - book)
    scores = [score.mean(axis=1) for miss in misses for score in (-np.log(1 - miss), miss**2)]
    correlations = np.corrcoef([kelly_profit / kelly_staked.clip(1e-12), *scores[:2]])
    return kelly_profit.sum() / kelly_staked.sum() > level_return, correlations


def plain_study(scenarios, seasons):
    random = np.random.default_rng(0)
    return {"kelly_beats_level": np.mean([plain_scenario(random, seasons)[0] for _ in range(scenarios)])}


def measure(name, command):
    """Prints a row, and returns the seconds."""
    start = time.perf_counter()
    with subprocess.Popen([sys.executable, *command], stdout=subprocess.PIPE) as process:
        share = json.load(process.stdout)["kelly_beats_level"]
        usage = os.wait4(process.pid, 0)[2]
    seconds, cpu = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    print(f"{name:9}{seconds:6.1f} s{cpu:7.1f} s of CPU{megabytes:6.0f} MB   Kelly beats level in {share:.1%}")
    return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--scenarios", type=int, default=1000)
    parser.add_argument("--seasons", type=int, default=1000)
    parser.add_argument("--plain", action="store_true", help="run only the numpy version, and print its finding")
    options = parser.parse_args()
    if options.plain:
        print(json.dumps(plain_study(options.scenarios, options.seasons)))
        return

    command = ["-m", "fairline", "simulate", "--json"]
    sizes = [f"--scenarios={options.scenarios}", f"--seasons={options.seasons}"]
    subprocess.run([sys.executable, *command, "--scenarios=1"], check=True, stdout=subprocess.DEVNULL)
    print(f"{options.scenarios:,} scenarios of {options.seasons:,} seasons")
    print(f"{os.cpu_count()} cores, with a load of {os.getloadavg()[0]:.1f} at the start")
    seconds = measure("fairline", command + sizes)
    plain_seconds = measure("numpy", [__file__, "--plain", *sizes])
    print(f"fairline is {plain_seconds / seconds:.1f} times as fast")


if __name__ == "__main__":
    main()
