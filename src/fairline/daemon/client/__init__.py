"""Commands that write to a database: directly, or through the daemon that holds it."""
