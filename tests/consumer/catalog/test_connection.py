"""What `doctor` and `sync` say of each way in which connecting can go wrong."""

import socket

import pytest

from consumer.catalog.scan import check
from consumer.errors import UserError
from consumer.settings import Settings
from tests.consumer.catalog.frontend import PASSWORD, Frontend


@pytest.fixture
def secured(certificate):
    with Frontend(certificate) as frontend:
        frontend.table("db.t", "a")
        yield frontend


def refusal(settings):
    with pytest.raises(UserError) as caught:
        check(settings)
    assert "\n" not in str(caught.value)
    assert PASSWORD not in str(caught.value)
    return str(caught.value)


def test_it_says_what_the_user_can_see(frontend):
    for name in ("a.t", "b.t", "_statistics_.t", "hive.lake.t"):
        frontend.table(name, "x")
    said = check(frontend.settings(starrocks_catalogs="*"))
    assert said.endswith("is version 3.5.9-abcdef0; databases to read: 2 in default_catalog, 1 in hive")


def test_a_user_without_grants_is_told_so(frontend):
    assert "no table: grant it SELECT" in refusal(frontend.settings())


def test_a_catalog_that_is_not_there_is_named(frontend):
    assert "no catalog like hvie" in refusal(frontend.settings(starrocks_catalogs="hvie"))


def test_no_host():
    assert "set LINEAGE_STARROCKS_HOST" in refusal(Settings())


def test_a_wrong_password(frontend):
    assert "refused the user reader" in refusal(frontend.settings(starrocks_password=PASSWORD + "x"))


def test_the_password_can_come_from_a_file(frontend, tmp_path):
    frontend.table("db.t", "a")
    settings = frontend.settings(starrocks_password=None, starrocks_password_file=tmp_path / "password")
    assert "cannot read the password file" in refusal(settings)
    (tmp_path / "password").write_text(PASSWORD + "\r\n", encoding="utf-8")
    assert "1 in default_catalog" in check(settings)


def test_a_server_that_is_down(frontend):
    frontend.stop()
    assert "cannot reach" in refusal(frontend.settings())


def test_a_port_that_waits_for_the_client_to_speak_as_the_http_port_does(frontend):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        settings = frontend.settings(starrocks_port=silent.getsockname()[1], starrocks_timeout_seconds=0.2)
        assert "query_port" in refusal(settings)


def test_tls_with_a_trusted_certificate(secured, certificate):
    assert "1 in default_catalog" in check(secured.settings(starrocks_ca_file=certificate.file))


def test_tls_with_an_untrusted_certificate(secured):
    assert "is not trusted" in refusal(secured.settings(starrocks_tls=True))
    assert secured.queries == []


def test_required_tls_never_falls_back_to_plain_text(frontend):
    assert "does not offer TLS" in refusal(frontend.settings(starrocks_tls=True))
    assert frontend.queries == []


def test_a_ca_file_that_is_missing_or_no_certificate(frontend, tmp_path):
    settings = frontend.settings(starrocks_ca_file=tmp_path / "ca.pem")
    assert "No such file" in refusal(settings)
    (tmp_path / "ca.pem").write_text("hello")
    assert "no PEM certificate" in refusal(settings)
