"""The hub client against a local server, over TLS and on a cache that huggingface_hub wrote."""

import hashlib
import json
import os
import ssl
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from huggingface_hub import constants, hf_hub_download

MODEL_NAME = "some/model"
COMMIT = "0123456789" * 4
WEIGHTS = safetensors.numpy.save({"weight": np.arange(1000, dtype=np.float32)})
TIMM_FILES = {"config.json": b'{"architecture": "test_vit"}', "model.safetensors": WEIGHTS}
TRANSFORMERS_FILES = {
    "config.json": b'{"model_type": "dinov2"}',
    "preprocessor_config.json": b"{}",
    "model.safetensors": WEIGHTS,
}


@contextmanager
def serve_files(monkeypatch, files, tls_context=None):
    """Yields the list of paths that GET requests have named."""
    requested_paths = []

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            content = files.get(self.path.rpartition("/")[2], b"")
            self.send_response(200 if content else 404)
            self.send_header("X-Repo-Commit", COMMIT)
            self.send_header("ETag", f'"{hashlib.sha256(content).hexdigest()}"')
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            return content

        def do_GET(self):
            requested_paths.append(self.path)
            self.wfile.write(self.do_HEAD())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls_context:
            server.socket = tls_context.wrap_socket(server.socket, server_side=True)
        scheme = "https" if tls_context else "http"
        monkeypatch.setenv("HF_ENDPOINT", f"{scheme}://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("HF_HUB_OFFLINE", "0")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield requested_paths
        finally:
            server.shutdown()
            monkeypatch.setenv("HF_HUB_OFFLINE", "1")


def fill_client_cache(monkeypatch, files, file_names, revision="main"):
    """Returns the snapshot's directory."""
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
    with serve_files(monkeypatch, files):
        for file_name in file_names:
            path = hf_hub_download(
                MODEL_NAME,
                file_name,
                revision=revision,
                endpoint=os.environ["HF_ENDPOINT"],
                cache_dir=Path(os.environ["HF_HOME"]) / "hub",
                token=False,
            )
    return Path(path).parent


def assert_fetched_files(alba, name, files):
    directory = Path(alba("fetch", name)[name])
    assert {file_name: (directory / file_name).read_bytes() for file_name in files} == files
    assert json.loads((directory / "alba-checksums.json").read_text())["commit"] == COMMIT


@pytest.mark.parametrize("revision", ["main", "refs/pr/1", COMMIT])
@pytest.mark.parametrize("files", [TIMM_FILES, TRANSFORMERS_FILES])
def test_client_cache_is_used_offline(alba, monkeypatch, files, revision):
    fill_client_cache(monkeypatch, files, files, revision)
    assert_fetched_files(alba, f"{MODEL_NAME}@{revision}", files)


def test_file_missing_from_client_cache_is_named_or_downloaded(alba, monkeypatch, capfd):
    fill_client_cache(monkeypatch, TRANSFORMERS_FILES, ["config.json", "model.safetensors"])
    with pytest.raises(subprocess.CalledProcessError):
        alba("fetch", MODEL_NAME)
    assert "without its preprocessor_config.json" in capfd.readouterr().err
    with serve_files(monkeypatch, TRANSFORMERS_FILES) as requested_paths:
        assert_fetched_files(alba, MODEL_NAME, TRANSFORMERS_FILES)
    assert requested_paths == [f"/{MODEL_NAME}/resolve/{COMMIT}/preprocessor_config.json"]


def test_damaged_weights_in_client_cache_are_downloaded(alba, monkeypatch):
    snapshot = fill_client_cache(monkeypatch, TIMM_FILES, TIMM_FILES)
    (snapshot / "model.safetensors").write_bytes(WEIGHTS[:-1] + b"x")
    with serve_files(monkeypatch, TIMM_FILES):
        assert_fetched_files(alba, MODEL_NAME, TIMM_FILES)


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "CURL_CA_BUNDLE"])
def test_certificate_is_trusted_only_through_its_variable(alba, monkeypatch, capfd, variable):
    command = (
        "openssl req -x509 -newkey ed25519 -noenc -keyout key.pem -out certificate.pem "
        "-subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    )
    subprocess.run(command.split(), check=True)
    tls_context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls_context.load_cert_chain("certificate.pem", "key.pem")
    with serve_files(monkeypatch, TIMM_FILES, tls_context):
        with pytest.raises(subprocess.CalledProcessError):
            alba("fetch", MODEL_NAME)
        assert "set SSL_CERT_FILE" in capfd.readouterr().err
        monkeypatch.setenv(variable, "certificate.pem")
        assert_fetched_files(alba, MODEL_NAME, TIMM_FILES)
