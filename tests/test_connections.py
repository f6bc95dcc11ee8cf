"""Reaching the server that an address names, with the TLS that it asks for."""

import socket
import subprocess
import threading
import traceback
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote

import pytest

import sqlmine
from sqlmine import SqlmineError
from tests import servers
from tests.sites import MySQLSite
from tests.support import require

READERS = {
    "postgresql": [
        "DROP ROLE IF EXISTS reader",
        "CREATE ROLE reader LOGIN",
        "GRANT USAGE ON SCHEMA public TO reader",
        "GRANT SELECT ON t TO reader",
    ],
    "mysql": [
        "CREATE OR REPLACE USER reader@localhost IDENTIFIED BY 's3cr@t'",
        "GRANT SELECT, CREATE TEMPORARY TABLES ON site.* TO reader@localhost",
    ],
}


@pytest.fixture(autouse=True)
def option_file(tmp_path, monkeypatch):
    """The ~/.my.cnf of a new home, so that nobody's own settings count."""
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("MYSQL_PWD", raising=False)
    return tmp_path / ".my.cnf"


@pytest.fixture(autouse=True)
def no_usual_port(monkeypatch):
    """Even if an option gets lost, no test may reach a server that it did not start."""
    connect = socket.create_connection

    def guarded(address, *arguments, **options):
        assert address[1] != 3306
        return connect(address, *arguments, **options)

    monkeypatch.setattr(socket, "create_connection", guarded)


@pytest.fixture(scope="module")
def keys():
    """Two unrelated authorities, and a certificate from `ca` that names 127.0.0.1 but not localhost."""
    require("PyMySQL and openssl", "pymysql", "openssl")
    with TemporaryDirectory(prefix="sqlmine") as folder:
        signed = "-CA ca.pem -CAkey ca.key -addext subjectAltName=IP:127.0.0.1"
        for name, options in {"ca": "", "unrelated": "", "own": signed}.items():
            command = (
                "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
                f" -subj /CN={name} -keyout {name}.key -out {name}.pem {options}"
            )
            subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
        subprocess.run(["openssl", "rehash", folder], check=True, capture_output=True)
        for path in (Path(folder), *Path(folder).iterdir()):
            path.chmod(0o755)  # the server may run as another user
        yield folder


@pytest.fixture(scope="module")
def secure(keys):
    """A second MariaDB, with TLS and a port on loopback."""
    require("MariaDB and PyMySQL", "pymysql", "mariadbd")
    with closing(socket.create_server(("127.0.0.1", 0))) as free:
        port = free.getsockname()[1]
    network = ["--skip-networking=0", "--bind-address=127.0.0.1", f"--port={port}"]
    tls = [f"--ssl-ca={keys}/ca.pem", f"--ssl-cert={keys}/own.pem", f"--ssl-key={keys}/own.key"]
    with servers.mariadb(*network, *tls) as folder:
        site = MySQLSite(folder)
        site.port = port
        site.run("CREATE USER holder@localhost REQUIRE X509", "GRANT SELECT ON site.* TO holder@localhost")
        yield site


def reached(url):
    """The folder of the server that answers, the user and the database."""
    with sqlmine.connect(url) as db:
        path, user, database = db.engine.row("SELECT @@socket, CURRENT_USER(), DATABASE()")
    return str(Path(path).parent), user.split("@")[0], database


def is_encrypted(url):
    with sqlmine.connect(url) as db:
        return bool(db.engine.row("SHOW STATUS LIKE 'Ssl_cipher'")[1])


def refusal(address, **options):
    """All that the exception holds, even in the links of its chain that Python does not print."""
    with pytest.raises(SqlmineError) as caught:
        sqlmine.connect(address, **options)
    error, said = caught.value, []
    while error:
        said += [repr(error), *traceback.format_exception_only(error)]
        error = error.__cause__ or error.__context__
    return "\n".join(said)


# The option file


@pytest.mark.parametrize("place", ["127.0.0.1:{port}", "localhost:{port}", ":{port}", "127.0.0.1"])
def test_a_socket_in_the_option_file_does_not_redirect_the_url(mysql, secure, option_file, place):
    option_file.write_text(f"[client]\nsocket={mysql.folder}/socket\nhost=127.0.0.1\nport={secure.port}\n")
    assert reached(f"mysql://root@{place.format(port=secure.port)}/site")[0] == secure.folder


def test_the_url_wins_over_the_option_file(mysql, secure, option_file):
    option_file.write_text(
        f"[client]\nsocket={secure.folder}/socket\nhost=127.0.0.1\nport={secure.port}\n"
        "user=holder\ndatabase=mysql\ndefault-character-set=latin1\n"
    )
    for url in (mysql.address, f"jdbc:{mysql.address}"):
        assert reached(url) == (mysql.folder, "root", "site")


@pytest.mark.parametrize(
    "text",
    [
        "[client]\n{}",
        "!includedir /absent/\n[client]\n{}\n!include /absent.cnf",
        "[client]\nuser=first\nuser=second\n[mysql]\nuser=third\n[client]\n{}",
        "[client]\npassword\nport\nno-beep\n  compress\n= stray\n{}",
        "\ufeffstray=1\n# caf\udce9\n[client]\n{}\n[mysqldump]\nuser=other",
    ],
)
def test_the_option_file_fills_in_what_the_url_leaves_out(mysql, option_file, text):
    mysql.run(*READERS["mysql"])
    options = f'user = reader\n  password = "s3cr@t"\nsocket={mysql.folder}/socket'
    option_file.write_text(text.format(options), "utf-8", "surrogateescape")
    assert reached("mysql:///site") == (mysql.folder, "reader", "site")


@pytest.mark.parametrize("password", ["café", "mật#khẩu;%"])
def test_a_password_need_not_be_ascii(mysql, option_file, monkeypatch, password):
    mysql.run(*(sql.replace("s3cr@t", password) for sql in READERS["mysql"]))
    url = mysql.address.replace("root", "reader")
    option_file.write_text(f"[client]\npassword={password}", "utf-8")
    assert reached(url)[1] == "reader"
    option_file.write_text("[client]\npassword=wrong")
    monkeypatch.setenv("MYSQL_PWD", password)
    assert reached(url)[1] == "reader"
    monkeypatch.setenv("MYSQL_PWD", "wrong")
    assert reached(url.replace("reader", f"reader:{quote(password)}"))[1] == "reader"
    assert reached(f"{url}&password={password}")[1] == "reader"


# TLS


@pytest.mark.parametrize(
    ("host", "query", "in_file", "cause"),
    [
        ("127.0.0.1", "ssl_ca=ca.pem", "", None),
        ("127.0.0.1", "ssl_ca=unrelated.pem", "", "certificate verify failed"),
        ("127.0.0.1", "ssl_ca=unrelated.pem&ssl_verify_identity=false", "", "certificate verify failed"),
        ("127.0.0.1", "ssl_ca=absent.pem", "", "No such file"),
        ("127.0.0.1", "ssl_ca=", "", "ssl_ca needs a file"),
        ("127.0.0.1", "ssl_verify_identity=true", "", "certificate verify failed"),
        ("localhost", "ssl_ca=ca.pem", "", "Hostname mismatch"),
        ("localhost", "ssl_ca=ca.pem&ssl_verify_identity=TRUE", "", "Hostname mismatch"),
        ("localhost", "ssl_ca=ca.pem&ssl_verify_identity=1", "", "Hostname mismatch"),
        ("localhost", "ssl_ca=ca.pem&ssl_verify_identity=false", "", None),
        ("localhost", "ssl_ca=ca.pem&ssl_verify_identity=0", "", None),
        ("localhost", "ssl_ca=ca.pem&ssl_verify_identity=Off", "", None),
        ("localhost", "ssl_ca=ca.pem&ssl_verify_identity=maybe", "", "must be true or false"),
        ("localhost", "ssl_ca=ca.pem&ssl_verify_identity", "", "must be true or false"),
        ("127.0.0.1", "", "ssl-ca=ca.pem", None),
        ("127.0.0.1", "", "ssl_ca=unrelated.pem", "certificate verify failed"),
        ("127.0.0.1", "", "ssl-capath=.", None),
        ("127.0.0.1", "", "ssl-mode=REQUIRED", None),
        ("127.0.0.1", "", "ssl-mode=VERIFY_CA", "certificate verify failed"),
        ("127.0.0.1", "", "ssl-mode=VERIFY_IDENTITY", "certificate verify failed"),
        ("127.0.0.1", "", "ssl-verify-server-cert", "certificate verify failed"),
        ("localhost", "", "ssl-mode=VERIFY_CA\nssl-ca=ca.pem # ours", None),
        ("localhost", "ssl_ca=ca.pem", "ssl-mode=VERIFY_CA", "Hostname mismatch"),
        ("localhost", "", "ssl-ca=ca.pem", "Hostname mismatch"),
        ("localhost", "ssl_verify_identity=no", "ssl-ca=ca.pem", None),
        ("127.0.0.1", "ssl_ca=ca.pem", "ssl-ca=unrelated.pem\nskip-ssl", None),
        ("127.0.0.1", "ssl_ca=unrelated.pem", "ssl-ca=ca.pem\nssl-capath=.", "certificate verify failed"),
        ("127.0.0.1", "ssl_cert=own.pem&ssl_key=own.key", "ssl-ca=unrelated.pem", "verify failed"),
    ],
)
def test_the_servers_certificate_is_verified(
    secure, keys, option_file, monkeypatch, host, query, in_file, cause
):
    monkeypatch.chdir(keys)
    option_file.write_text(f"[client]\n{in_file}")
    url = f"mysql://root@{host}:{secure.port}/site?{query}"
    assert cause in refusal(url) if cause else is_encrypted(url)


def test_without_an_authority_the_identity_is_checked_by_the_systems(secure, keys, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", f"{keys}/ca.pem")
    url = f"mysql://root@127.0.0.1:{secure.port}/site?ssl_verify_identity=yes"
    assert is_encrypted(url)
    assert "Hostname mismatch" in refusal(url.replace("127.0.0.1", "localhost"))


def test_through_a_socket_the_authority_is_checked_but_no_name(secure, keys):
    assert is_encrypted(f"{secure.address}&ssl_ca={keys}/ca.pem")
    assert "certificate verify failed" in refusal(f"{secure.address}&ssl_ca={keys}/unrelated.pem")


def test_a_clients_certificate_is_presented(secure, keys):
    url = f"{secure.address.replace('root', 'holder')}&ssl_ca={keys}/ca.pem"
    assert "Access denied" in refusal(url)
    assert reached(f"{url}&ssl_cert={keys}/own.pem&ssl_key={keys}/own.key")[1] == "holder"


@pytest.mark.parametrize("query", ["ssl_ca=ca.pem", "ssl_verify_identity=on", "password=a#b&ssl_ca=ca.pem"])
def test_a_server_without_tls_is_refused(mysql, keys, monkeypatch, query):
    monkeypatch.chdir(keys)
    assert "SSL is required" in refusal(f"{mysql.address}&{query}")
    assert not is_encrypted(f"{mysql.address}&ssl_verify_identity=false")


def test_the_option_file_can_require_tls(mysql, option_file):
    option_file.write_text("[client]\nssl-mode=REQUIRED")
    assert "SSL is required" in refusal(mysql.address)


@pytest.mark.parametrize(("query", "encrypted"), [("ssl-mode=REQUIRED", True), ("ssl_mode=disabled", False)])
def test_the_url_can_state_the_tls_mode(secure, option_file, query, encrypted):
    option_file.write_text("[client]\nssl-mode=VERIFY_IDENTITY\n")
    assert is_encrypted(f"mysql://root@127.0.0.1:{secure.port}/site?{query}") is encrypted


def test_a_tls_mode_in_the_url_is_enforced(mysql, secure, keys):
    assert "Cannot connect" in refusal(f"{mysql.address}&ssl-mode=REQUIRED")
    url = f"mysql://root@localhost:{secure.port}/site?ssl_ca={keys}/ca.pem&ssl-mode="
    assert is_encrypted(f"{url}VERIFY_CA")
    assert "Cannot connect" in refusal(f"{url}VERIFY_IDENTITY")
    assert "cannot go with" in refusal(f"{url}DISABLED")
    assert "must be one of" in refusal(f"{url}yes")


# Other options, and waiting


@pytest.mark.parametrize("charset", ["utf8mb4", "latin1"])
def test_a_charset_is_accepted_and_changes_no_text(mysql, charset):
    mysql.load("t", {"town": ["Łódź"]})
    with sqlmine.connect(f"{mysql.address}&charset={charset}") as db:
        assert db.engine.rows("SELECT town FROM t") == [("Łódź",)]


@pytest.mark.slow
@pytest.mark.parametrize(("scheme", "driver"), [("postgresql", "psycopg"), ("mysql", "pymysql")])
def test_a_silent_server_is_given_up_when_the_url_says(scheme, driver):
    require(driver, driver, "true")
    with closing(socket.create_server(("127.0.0.1", 0))) as silent:
        # A client that still waits by then hears that the server has gone, which is another message.
        hanging_up = threading.Timer(10, lambda: silent.accept()[0].close())
        hanging_up.start()
        said = refusal(f"{scheme}://ann@127.0.0.1:{silent.getsockname()[1]}/shop?connect_timeout=2")
        hanging_up.cancel()
    assert "timeout expired" in said or "timed out" in said


@pytest.mark.slow
def test_a_query_may_take_longer_than_connecting_may(mysql):
    with sqlmine.connect(f"{mysql.address}&connect_timeout=1") as db:
        assert db.engine.row("SELECT SLEEP(1.3)") == (0,)


@pytest.mark.slow
def test_a_save_does_not_wait_for_one_in_another_database(mysql, monkeypatch):
    monkeypatch.setattr("sqlmine.engines.mysql.LOCK_SECONDS", 0)
    mysql.load("t", {"x": [1, 2]})
    mysql.run("CREATE OR REPLACE DATABASE other", "CREATE TABLE other.t AS SELECT * FROM t")
    with mysql.connect() as busy, busy.engine.transaction(writing=True):
        with sqlmine.connect(mysql.address.replace("/site", "/other")) as db:
            assert db.profile("t", name="p").name == "p"
        with mysql.connect() as db, pytest.raises(SqlmineError, match="Another sqlmine"):
            db.profile("t", name="p")
    mysql.run("DROP DATABASE other")


@pytest.mark.slow
def test_an_interruption_ends_no_session_on_another_server_of_the_same_name(tmp_path):
    require("MariaDB and PyMySQL", "pymysql", "mariadbd")
    with servers.mariadb() as first, servers.mariadb() as second:
        ours, theirs = MySQLSite(first), MySQLSite(second)
        (name := tmp_path / "socket").symlink_to(f"{ours.folder}/socket")
        with sqlmine.connect(f"mysql://root@/site?unix_socket={name}") as db, closing(theirs.open()) as other:
            assert db.engine.row("SELECT CONNECTION_ID()") == (other.thread_id(),)
            name.unlink()
            name.symlink_to(f"{theirs.folder}/socket")
            with pytest.raises(KeyboardInterrupt), db.engine.running("SELECT 1"):
                raise KeyboardInterrupt
            other.query("SELECT 1")

            name.unlink()
            name.symlink_to(f"{ours.folder}/socket")
            with pytest.raises(KeyboardInterrupt), db.engine.running("SELECT 1"):
                raise KeyboardInterrupt
            with pytest.raises(SqlmineError, match="connection was lost"):
                db.engine.execute("DO SLEEP(1)")
