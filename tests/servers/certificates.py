"""A self-signed certificate for servers on loopback."""

import subprocess

from tests.servers.controlled import Certificate


def make_certificate(folder):
    certificate = Certificate(folder / "server.crt", folder / "server.key")
    names = ["-subj", "/CN=localhost", "-addext", "subjectAltName=DNS:localhost,IP:127.0.0.1"]
    files = ["-out", certificate.file, "-keyout", certificate.key]
    command = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "2", *names, *files]
    subprocess.run(command, check=True, capture_output=True)
    return certificate
