"""Only Enterprise Edition has roles, so these are the texts that it shows for them."""

import pytest

from consumer.doctor.graph import check_rights
from consumer.settings import Settings

EDITOR = ["GRANT ACCESS ON DATABASE * TO $role", "GRANT WRITE ON GRAPH * TO $role"]
PUBLISHER = [*EDITOR, "GRANT NAME MANAGEMENT ON DATABASE * TO $role"]
INDEXES = ["GRANT INDEX MANAGEMENT ON DATABASE * TO $role", "GRANT CONSTRAINT MANAGEMENT ON DATABASE * TO $role"]


@pytest.mark.parametrize(
    ("privileges", "lacks_indexes", "levels"),
    [
        (None, True, []),
        (EDITOR, True, ["failed"]),
        (EDITOR, False, ["warning"]),
        (PUBLISHER, True, ["failed"]),
        (PUBLISHER, False, []),
        (PUBLISHER + INDEXES, True, []),
        ([*PUBLISHER, *INDEXES, "DENY CREATE INDEX ON DATABASE `neo4j` TO $role"], True, ["failed"]),
        (["GRANT ALL DATABASE PRIVILEGES ON DATABASE `neo4j` TO $role"], True, []),
        (["GRANT ALL DATABASE PRIVILEGES ON DATABASE `other` TO $role"], True, ["failed"]),
    ],
)
def test_a_role_that_cannot_make_labels_or_indexes_is_named(privileges, lacks_indexes, levels):
    findings = list(check_rights(privileges, Settings(), lacks_indexes=lacks_indexes))
    assert [finding.level for finding in findings] == levels
    assert all("architect" in finding.fix for finding in findings)
