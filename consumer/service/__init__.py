"""The long-running commands: from Kafka records to committed transactions."""
