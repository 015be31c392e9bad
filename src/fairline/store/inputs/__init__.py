"""Each run's input as it left the parsers, so that a database can be replayed under other settings.

The price log would not do: it lacks repeats and refused ticks, and has been through matching and expiry.
"""
