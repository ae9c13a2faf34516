"""`python -m consumer` is the `starrocks-lineage` command."""

from consumer.cli import main

main()
