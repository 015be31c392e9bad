"""The first `fairline demo` after installing, when nothing has been compiled."""

from measure import FAIRLINE, check, heading, row, timed


def with_empty_cache(scratch, options):
    command = ("env", f"NUMBA_CACHE_DIR={scratch / 'cache'}", *FAIRLINE, "demo", "--db", scratch / "demo.duckdb")
    first, second = timed(*command), timed(*command)
    check("demo", "alerts with a stake" in first.output, True)
    heading("Command", "First", "Later")
    row("`fairline demo`", first, second)
