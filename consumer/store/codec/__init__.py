"""The graph's records as the JSON kept on bookkeeping nodes. This is part of the stored format.

What changes on every run is kept apart from what is large, so that a busy job rewrites little.
What format 2 added is left out while it has its default, so a record that uses none of it is stored as in format 1.
"""

from consumer.store.codec.decoding import decode_job, decode_job_version, decode_table, decode_table_version, names
from consumer.store.codec.encoding import job_facts, job_runs, table_facts, table_runs, version_data
from consumer.store.codec.keys import JOB_FACTS, JOB_RUNS, TABLE_FACTS

__all__ = [
    "JOB_FACTS",
    "JOB_RUNS",
    "TABLE_FACTS",
    "decode_job",
    "decode_job_version",
    "decode_table",
    "decode_table_version",
    "job_facts",
    "job_runs",
    "names",
    "table_facts",
    "table_runs",
    "version_data",
]
