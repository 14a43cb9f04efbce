"""Builds trimtab's image as an OCI layout, with no container engine.

Usage: build_image.py BINARY FOLDER

The image holds the binary, the libraries and CA certificates of the machine that built it, and the
built-in plugins, compiled. It has no shell.
"""

import gzip
import hashlib
import io
import json
import os
import platform
import re
import shutil
import ssl
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

USER = 65532
PROGRAM = "/usr/local/bin/trimtab"
PRECOMPILED = "/usr/local/lib/trimtab"
CACHE = "/var/cache/trimtab"
CA_FILE = "/etc/ssl/certs/ca-certificates.crt"
LIBRARIES = "/usr/local/lib/system"
ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}
MEDIA_TYPE = "application/vnd.oci.image."


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def ca_certificates() -> Path:
    """Returns the system's own bundle, never one that the environment names for a proxy."""
    candidates = [CA_FILE, "/etc/pki/tls/certs/ca-bundle.crt"]
    for file in [*candidates, ssl.get_default_verify_paths().openssl_cafile]:
        if os.path.isfile(file):
            return Path(file)
    sys.exit("error: the image needs CA certificates; install the package ca-certificates")


def fill(root: Path, binary: Path) -> None:
    files = {
        PROGRAM: binary,
        CA_FILE: ca_certificates(),
        "/usr/share/doc/trimtab/LICENSE": Path(__file__).parent.parent / "LICENSE",
    }
    for line in output_of("ldd", binary).splitlines():
        if library := re.match(r"\s*([^/\s]+) => (/.*) \(0x", line):
            files[f"{LIBRARIES}/{library[1]}"] = Path(library[2])
        elif loader := re.match(r"\s*(/\S+) .*\(0x", line):
            files[loader[1]] = Path(loader[1])
    for path, source in files.items():
        target = root / path[1:]
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, target)
    (root / CACHE[1:]).mkdir(parents=True)
    (root / "tmp").mkdir()
    output_of(binary, "precompile", "--into", root / PRECOMPILED[1:])


def archive(root: Path) -> bytes:
    def as_in_image(entry: tarfile.TarInfo) -> tarfile.TarInfo:
        entry.uid = entry.gid = USER if f"/{entry.name}" in (CACHE, "/tmp") else 0
        entry.uname = entry.gname = ""
        entry.mtime = 0
        entry.mode = 0o755 if entry.mode & 0o100 else 0o644
        return entry

    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as layer:
        for top in sorted(root.iterdir()):
            layer.add(top, top.name, filter=as_in_image)
    return packed.getvalue()


def digest_of(content: bytes) -> str:
    return f"sha256:{hashlib.sha256(content).hexdigest()}"


def store(layout: Path, kind: str, content: bytes) -> dict[str, object]:
    """Writes a blob, and returns its descriptor."""
    digest = digest_of(content)
    (layout / "blobs" / digest.replace(":", "/")).write_bytes(content)
    return {"mediaType": MEDIA_TYPE + kind, "digest": digest, "size": len(content)}


def write_layout(layout: Path, layer: bytes, version: str) -> None:
    (layout / "blobs/sha256").mkdir(parents=True, exist_ok=True)
    machine = {"os": "linux", "architecture": ARCHITECTURES[platform.machine()]}
    config = {
        **machine,
        "config": {
            # It is a number, so that Kubernetes can verify runAsNonRoot.
            "User": f"{USER}:{USER}",
            "Entrypoint": [PROGRAM],
            "Cmd": ["--help"],
            "Env": [
                f"PATH={os.path.dirname(PROGRAM)}",
                f"LD_LIBRARY_PATH={LIBRARIES}",
                f"TRIMTAB_PRECOMPILED_DIR={PRECOMPILED}",
                f"TRIMTAB_CACHE_DIR={CACHE}",
            ],
            "Labels": {"org.opencontainers.image.version": version},
        },
        "rootfs": {"type": "layers", "diff_ids": [digest_of(layer)]},
    }
    manifest = {
        "schemaVersion": 2,
        "mediaType": MEDIA_TYPE + "manifest.v1+json",
        "config": store(layout, "config.v1+json", json.dumps(config).encode()),
        "layers": [store(layout, "layer.v1.tar+gzip", gzip.compress(layer, 6, mtime=0))],
    }
    entry = {
        **store(layout, "manifest.v1+json", json.dumps(manifest).encode()),
        "platform": machine,
        "annotations": {"org.opencontainers.image.ref.name": version},
    }
    (layout / "index.json").write_text(json.dumps({"schemaVersion": 2, "manifests": [entry]}))
    (layout / "oci-layout").write_text(json.dumps({"imageLayoutVersion": "1.0.0"}))


def main() -> None:
    binary, layout = (Path(argument).absolute() for argument in sys.argv[1:])
    if sys.platform != "linux" or platform.machine() not in ARCHITECTURES:
        sys.exit("error: this needs Linux on amd64 or arm64; elsewhere, use the Dockerfile")
    version = output_of(binary, "--version").split()[-1]
    with tempfile.TemporaryDirectory() as root:
        fill(Path(root), binary)
        write_layout(layout, archive(Path(root)), version)
    print(f"To publish it: crane push {sys.argv[2]} REGISTRY/trimtab:{version}")


if __name__ == "__main__":
    main()
