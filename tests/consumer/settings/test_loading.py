import re

import pytest

from consumer.errors import UserError
from consumer.settings import Settings
from consumer.settings.fields import password_from
from consumer.settings.loading import load_settings
from tests.consumer.settings.reference import PAGE, page


@pytest.fixture
def config(tmp_path):
    def write(text, encoding="utf-8"):
        (tmp_path / "lineage.toml").write_text(text, encoding=encoding)
        return tmp_path / "lineage.toml"

    return write


def refusal(flags=None, environment=None, config=None):
    with pytest.raises(UserError) as caught:
        load_settings(flags or {}, environment or {}, config)
    return str(caught.value)


def test_flags_beat_the_environment_which_beats_the_file(config):
    path = config('kafka_topic = "file"\n[kafka]\ngroup = "file"\nbrokers = "file"')
    environment = {"LINEAGE_CONFIG": str(path), "LINEAGE_KAFKA_TOPIC": "variable", "LINEAGE_KAFKA_GROUP": "variable"}
    settings = load_settings({"kafka_topic": "flag", "kafka_group": None}, environment)
    assert (settings.kafka_topic, settings.kafka_group, settings.kafka_brokers) == ("flag", "variable", "file")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it(config, encoding):
    path = config('exclude_users = ["张*", "b"]\r\nkeep_literals = true\r\n', encoding)
    settings = load_settings({}, {}, path)
    assert (settings.exclude_users, settings.keep_literals) == (("张*", "b"), True)


def test_an_empty_variable_is_unset_unless_it_is_a_list():
    settings = load_settings({}, {"LINEAGE_METRICS_PORT": "", "LINEAGE_EXCLUDE_DATABASES": ""})
    assert (settings.metrics_port, settings.exclude_databases) == (Settings().metrics_port, ())


def test_kafka_properties_are_merged_from_every_source(config):
    path = config('[kafka.properties]\nclient.rack = "file"\n"check.crcs" = true\nlinger.ms = 1')
    environment = {"LINEAGE_KAFKA_PROPERTY_LINGER_MS": "2", "LINEAGE_KAFKA_PROPERTY_CLIENT_RACK": "variable"}
    settings = load_settings({"kafka_properties": ("client.rack=a=b",)}, environment, path)
    assert settings.kafka_properties == {"client.rack": "a=b", "check.crcs": "true", "linger.ms": "2"}


def test_a_password_from_a_file(tmp_path, config):
    (tmp_path / "secret").write_text("\ufeff from file \r\n", encoding="utf-8")
    path = config(f"neo4j_password_file = '{tmp_path / 'secret'}'")
    for environment, password in [({}, " from file "), ({"LINEAGE_NEO4J_PASSWORD": "stronger"}, "stronger")]:
        settings = load_settings({}, environment, path)
        assert password_from(settings.neo4j_password, settings.neo4j_password_file) == password
    with pytest.raises(UserError, match=r"password file .*gone: No such file"):
        password_from(None, tmp_path / "gone")


def test_a_misspelt_setting_gets_a_suggestion(config):
    assert "did you mean LINEAGE_KAFKA_BROKERS?" in refusal(environment={"LINEAGE_KAFKA_BROKER": "a"})
    assert "did you mean neo4j_uri?" in refusal(config=config('[neo4j]\nurl = "a"'))
    assert "--help" in refusal(environment={"LINEAGE_ZZZ": "a"})


def test_the_variables_that_kubernetes_adds_are_no_misspelling():
    links = {"SERVICE_HOST": "10.0.0.1", "PORT": "tcp://10.0.0.1:80", "PORT_80_TCP_ADDR": "10.0.0.1"}
    for service in ("LINEAGE", "LINEAGE_METRICS"):
        assert load_settings({}, {f"{service}_{name}": value for name, value in links.items()}) == Settings()


def test_a_bad_value_is_named_as_it_was_given(config, tmp_path):
    assert refusal({"metrics_port": "x"}).startswith("--metrics-port: ")
    assert refusal(environment={"LINEAGE_TIME_ZONE": "Mars"}).startswith("LINEAGE_TIME_ZONE: not a time zone")
    assert refusal(config=config("retire_after_days = 0")).startswith("retire_after_days in ")
    assert "takes NAME=VALUE" in refusal({"kafka_properties": ("a",)})
    assert "not valid TOML" in refusal(config=config("a b"))
    assert "No such file" in refusal(config=tmp_path / "gone")


def test_no_password_is_shown(config):
    settings = load_settings({"neo4j_password": "Hunter2", "kafka_properties": ("sasl.password=Hunter2",)}, {})
    shown = [
        repr(settings),
        refusal(environment={"LINEAGE_NEO4J_PASWORD": "Hunter2"}),
        refusal(config=config("neo4j_password = Hunter2")),
        refusal(config=config('neo4j_password = ["Hunter2"]')),
        refusal({"kafka_properties": ("Hunter2",)}),
    ]
    assert [text for text in shown if "Hunter2" in text] == []


def test_no_setting_is_declared_twice():
    assert sum(len(group.model_fields) for group in Settings.__bases__) == len(Settings.model_fields)


def test_the_page_lists_the_settings_as_they_are():
    assert PAGE.read_text(encoding="utf-8") == page(), "run: python -m tests.consumer.settings.reference"


def test_the_example_on_the_page_loads(config):
    [example] = re.findall(r"```toml\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL)
    assert load_settings({}, {}, config(example)).kafka_properties == {"client.rack": "eu-1"}


@pytest.mark.parametrize("variable", ["LINEAGE_KAFKA_BROKERS", "LINEAGE_STARROCKS_HOST"])
def test_a_password_in_an_address_is_refused_and_not_shown(variable):
    with pytest.raises(UserError, match=variable) as refused:
        load_settings({}, {variable: "bob:Hunter2@host:9092"}, None)
    assert "Hunter2" not in str(refused.value)
