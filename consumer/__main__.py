"""`python -m consumer` is the `starrocks-lineage` command."""

from consumer.cli import main

if __name__ == "__main__":  # `serve`'s worker processes import this module
    main()
