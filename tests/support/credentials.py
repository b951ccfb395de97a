"""Keys and certificates for a daemon under test."""

import ssl
import subprocess
from dataclasses import dataclass
from pathlib import Path

ROLES = ("infer", "inspect", "admin")
KEYS = {role: f"{index}Zq7-{role[::-1]}-Vx81mT0c4hLs" for index, role in enumerate(ROLES)}


def write_keys(path: Path, keys: dict[str, str] = KEYS) -> Path:
    path.write_text("".join(f"{role} {key}\n" for role, key in keys.items()))
    return path


@dataclass(frozen=True)
class Certificate:
    chain: Path
    key: Path

    @property
    def flags(self) -> tuple[object, ...]:
        return ("--tls-cert", self.chain, "--tls-key", self.key)

    def trust(self) -> ssl.SSLContext:
        """A client's context that accepts no other certificate than the one in the file now."""
        return ssl.create_default_context(cafile=self.chain)


def openssl(*arguments: object) -> None:
    subprocess.run(["openssl", *map(str, arguments)], check=True, capture_output=True)


def write_certificate(folder: Path, name: str = "server", *more: object) -> Certificate:
    """For 127.0.0.1. It signs itself, unless `more` names an issuer."""
    made = Certificate(folder / f"{name}.crt", folder / f"{name}.key")
    key = ("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", made.key)
    subject = ("-subj", f"/CN={name}", "-addext", "subjectAltName=IP:127.0.0.1")
    openssl("req", "-x509", "-days", 2, *key, *subject, "-out", made.chain, *more)
    return made
