"""Replays on a Dask cluster.

Workers parse groups of files (`groups`, `parsing`). The client puts whole events into shards (`plan`), workers
replay the shards (`shard`), and the client merges them (`merging`). No task keeps any state, so Dask is free to
move their results, spill them to disk, and compute them again when a worker dies.
"""
