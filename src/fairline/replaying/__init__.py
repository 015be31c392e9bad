"""Files through the pipeline into a database, in one process or on a cluster."""
