import duckdb

from fairline.daemon.page_reads import PageReads


def test_the_memory_limit_is_raised_until_the_last_page_has_read():
    with duckdb.connect(config={"memory_limit": "128MB"}) as connection:

        def limit():
            return connection.execute("SELECT current_setting('memory_limit')").fetchall()

        reads, usual = PageReads(connection, lambda: None), limit()
        with reads.connect() as cursor:
            with reads.connect():
                raised = limit()
            assert limit() == raised != usual
            assert cursor.execute("SELECT len(list(range)) FROM range(12e6::INT)").fetchall() == [(12e6,)]
        assert limit() == usual
