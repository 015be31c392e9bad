"""The bulk of finished events, kept as Parquet files beside the database."""
