import gzip
import pickle
import subprocess
import sys
import threading
from base64 import b64encode
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from importlib.util import find_spec
from zipfile import ZipFile

import polars as pl
import pytest

import fairline
from fairline.errors import FairlineError
from fairline.feeds.files.paths import file_sizes
from fairline.feeds.files.urls import Url
from file_reading import HEADER, NOON, at, event, market, read, recorded, rows, write

SIGNATURE = "sig=s3cret%2F%3D"


class Guarded(SimpleHTTPRequestHandler):
    def send_head(self):
        password = "Basic " + b64encode(b"ann:s3cret").decode()
        if self.path.endswith(SIGNATURE) or self.headers["Authorization"] == password:
            return super().send_head()
        return self.send_error(403)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def host(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Guarded, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


def ticks(folder, name, book="b", price="1.9"):
    (folder / name).parent.mkdir(exist_ok=True)
    return write(folder, HEADER, f"{NOON},e1,{book},h2h,,home,{price}", name=name)


@pytest.mark.parametrize("name", ["a.csv", "a.csv.gz", "a.parquet", "a.jsonl"])
@pytest.mark.parametrize("layout", ["http://ann:s3cret@{}/{}", "http://{}/{}?" + SIGNATURE])
def test_a_url_reads_as_the_file_does(tmp_path, host, layout, name):
    plain = ticks(tmp_path, "a.csv")
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(plain.read_bytes()))
    pl.read_csv(plain).write_parquet(tmp_path / "a.parquet")
    write(tmp_path, recorded(at(12), [event(market(Owls=1.9, Foxes=2.0))]), name="a.jsonl")
    found = read(layout.format(host, name)).ticks
    assert found.height and found.equals(read(tmp_path / name).ticks)


@pytest.mark.parametrize(
    ("place", "books"), [("odds/", ["a", "b", "c"]), ("odds/*.csv", ["a", "c"]), ("odds/b*", ["b"])]
)
def test_folders_and_globs(tmp_path, host, place, books):
    for name, book in {"a.csv": "a", "b/1.csv": "b", "c.csv": "c", ".x.csv": "x", ".git/1.csv": "x"}.items():
        ticks(tmp_path, f"odds/{name}", book)
    with ZipFile(tmp_path / "odds.zip", "w") as archive:
        for path in tmp_path.glob("odds/**/*.csv"):
            archive.write(path, path.relative_to(tmp_path))
    for url in (
        f"http://ann:s3cret@{host}/{place}",
        f"file://{tmp_path}/{place}",
        f"zip://{place}::{tmp_path}/odds.zip",
    ):
        names = pickle.loads(pickle.dumps(file_sizes([url, url])))
        assert len(names) == len(books) and all(names.values()) and "s3cret" not in repr(names)
        assert rows(read(*names).ticks, "book") == books


@pytest.mark.slow
def test_rejects_and_messages_have_no_credentials(tmp_path, host):
    ticks(tmp_path, "a.csv", price="0")
    write(tmp_path, "<html>", name="page.csv")
    rejects = read(f"http://ann:s3cret@{host}/a.csv?{SIGNATURE}").rejects
    assert rejects["source"].item().startswith(f"http://{host}/a.csv?") and "s3cret" not in str(rejects.rows())
    for url, cause in {
        f"http://ann:s3cret@{host}/page.csv": "HTML page",
        f"http://{host}/none.csv?{SIGNATURE}": "status 404",
        f"http://bob:s3cret@{host}/a.csv": "status 403",
        f"http://ann:s3cret@{host}/*.json": "no file is there",
        "htps://ann:s3cret@host/a.csv": "no file system called htps",
    }.items():
        with pytest.raises(FairlineError, match=cause) as caught:
            read(url)
        assert "s3cret" not in str(caught.value)


@pytest.mark.parametrize("user", ["s3cret", "ann:s3/cret", "ann:s3?cret", "ann:s3@cret", "ann:s3#cret"])
def test_user_info_is_left_out_even_if_unescaped(user):
    assert Url(f"sftp://{user}@host:22/a.csv") == "sftp://host:22/a.csv"


def test_files_that_differ_only_in_their_query_stay_apart():
    assert Url("https://host/get?id=1") != Url("https://host/get?id=2")


@pytest.mark.skipif(find_spec("s3fs") is not None, reason="s3fs is installed")
def test_a_missing_file_system_names_its_package():
    with pytest.raises(FairlineError, match="pip install 's3fs'"):
        read("s3://bucket/a.csv")


@pytest.mark.slow
def test_local_names_are_literal_and_need_no_fsspec(tmp_path):
    names = [str(ticks(tmp_path, name)) for name in ("a[1].csv", "a*.csv", "zip::a.csv")]
    ticks(tmp_path, "a1.csv")
    assert list(file_sizes(names)) == names
    code = f"import sys, fairline.feeds.inputs as f; f.open_files({names}).close(); print('fsspec' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


@pytest.mark.slow
def test_no_credentials_reach_the_database(tmp_path, host):
    write(tmp_path, HEADER, f"{NOON},e1,b,h2h,,home,1.9", f"{NOON},e1,b,h2h,,away,0", "ragged", name="a.csv")
    db = tmp_path / "odds.duckdb"
    assert fairline.replay(f"http://ann:s3cret@{host}/a.csv?{SIGNATURE}", db).rejected.total() == 2
    for table in fairline.sql("SELECT table_name FROM duckdb_tables()", db)["table_name"]:
        assert "s3cret" not in str(fairline.sql(f"FROM {table}", db).rows())


@pytest.mark.slow
def test_calibrate_knows_a_database_behind_a_signed_url(tmp_path, host):
    write(tmp_path, "not a database", name="a.duckdb")
    with pytest.raises(FairlineError, match="cannot be opened as a database"):
        fairline.calibrate(f"http://{host}/a.duckdb?{SIGNATURE}", tmp_path / "model.toml")
    with pytest.raises(FairlineError, match=r"Cannot read http.*b\.duckdb.*no such file"):
        fairline.calibrate(f"http://{host}/b.duckdb?{SIGNATURE}", tmp_path / "model.toml")
