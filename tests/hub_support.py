"""An in-memory Hugging Face Hub. Downloads use the real client with a mock transport."""

import hashlib
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import create_autospec

import httpx2
import huggingface_hub
from huggingface_hub.utils._http import default_client_factory

from grasame_dgl.utils import hub


class MockHub:
    def __init__(self):
        self.commits = defaultdict(dict)
        self.is_private = {}
        self.gated_repositories = set()
        self.is_offline = False

    def add_commit(self, repo_id, files):
        self.commits[repo_id][f"{len(self.commits[repo_id]) + 1:040x}"] = files

    def get_files(self, repo_id):
        return next(reversed(self.commits[repo_id].values()), {})

    def start_new_process(self):
        hub._pinned_revisions.clear()

    def handle_request(self, request):
        if self.is_offline:
            raise httpx2.ConnectError("offline", request=request)
        if request.url.path.startswith("/api/"):
            return httpx2.Response(404, headers={"X-Error-Code": "EntryNotFound"})
        repo_id, _, path = request.url.path.removeprefix("/").partition("/resolve/")
        revision, _, filename = path.partition("/")
        if repo_id in self.gated_repositories:
            return httpx2.Response(401, headers={"X-Error-Code": "GatedRepo"})
        if not self.commits.get(repo_id):
            return httpx2.Response(404, headers={"X-Error-Code": "RepoNotFound"})
        commit = max(self.commits[repo_id]) if revision == "main" else revision
        headers = {"X-Repo-Commit": commit}
        if (content := self.commits[repo_id][commit].get(filename)) is None:
            return httpx2.Response(404, headers=headers | {"X-Error-Code": "EntryNotFound"})
        headers["ETag"] = hashlib.sha256(content).hexdigest()
        return httpx2.Response(200, headers=headers, content=content)

    def create_repo(self, _, repo_id, private, **options):
        self.is_private.setdefault(repo_id, private)
        return f"https://hub.invalid/{repo_id}"

    def list_repo_files(self, _, repo_id):
        return list(self.get_files(repo_id))

    def create_commit(self, _, repo_id, operations, **options):
        files = dict(self.get_files(repo_id))
        for operation in operations:
            if isinstance(operation, huggingface_hub.CommitOperationDelete):
                del files[operation.path_in_repo]
            else:
                files[operation.path_in_repo] = Path(operation.path_or_fileobj).read_bytes()
        self.add_commit(repo_id, files)


@contextmanager
def install_mock_hub(cache_directory, monkeypatch):
    mock_hub = MockHub()
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(cache_directory))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(hub, "_pinned_revisions", {})
    for name in ("create_repo", "list_repo_files", "create_commit"):
        method = create_autospec(getattr(huggingface_hub.HfApi, name))
        method.side_effect = getattr(mock_hub, name)
        monkeypatch.setattr(huggingface_hub.HfApi, name, method)
    transport = httpx2.MockTransport(mock_hub.handle_request)
    huggingface_hub.set_client_factory(lambda: httpx2.Client(transport=transport))
    try:
        yield mock_hub
    finally:
        huggingface_hub.set_client_factory(default_client_factory)
