"""All that takes a pass over the whole database: Books, Performance, and alerts' CLV and results."""
