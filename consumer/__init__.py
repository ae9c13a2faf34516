"""The service and its command line. Nothing in this package is a public Python interface."""
