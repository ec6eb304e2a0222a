"""Runs Mem0's library for the benchmark: one JSON call a line in, one reply a line out.

Each call is timed here, so that Mem0 pays nothing for the pipe.
"""

import hashlib
import json
import sys
import threading
import time
import uuid
from collections.abc import Callable
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, HTTPServer
from importlib.metadata import distributions, version
from pathlib import Path
from typing import Any

import numpy as np
from mem0 import Memory
from mem0.utils.factory import RerankerFactory
from mem0.utils.lemmatization import lemmatize_for_bm25

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
DIMENSIONS = 384

Call = dict[str, Any]


class Parrot(BaseHTTPRequestHandler):
    """A language model that sums up a run by repeating it."""

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        summary = "\n".join(message["content"] for message in request["messages"][1:-1])
        body = json.dumps({"choices": [{"message": {"role": "assistant", "content": summary}}]}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: Any, **__: Any) -> None:
        pass


class Worker:
    """Has a method for each feature, which returns how many memories it dealt with."""

    def __init__(self) -> None:
        self.memory: Any = None
        self.untimed = 0.0
        self.llm = HTTPServer(("127.0.0.1", 0), Parrot)
        threading.Thread(target=self.llm.serve_forever, daemon=True).start()

    def aside(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """Wraps a function so that its time is not charged to Mem0."""

        def untimed(*args: Any, **kwargs: Any) -> Any:
            start = time.perf_counter()
            result = function(*args, **kwargs)
            self.untimed += time.perf_counter() - start
            return result

        return untimed

    def open(self, call: Call) -> int:
        folder, url = Path(call["folder"]), call.get("url")
        store = {"connection_string": url} if url else {"path": str(folder / "qdrant")}
        self.memory = Memory.from_config(
            {
                "embedder": {"provider": "huggingface", "config": {"model": MODEL}},
                "vector_store": {
                    "provider": "pgvector" if url else "qdrant",
                    "config": {"embedding_model_dims": DIMENSIONS, **store},
                },
                "llm": {
                    "provider": "openai",
                    "config": {"api_key": "none", "openai_base_url": f"http://127.0.0.1:{self.llm.server_port}/v1"},
                },
                "history_db_path": str(folder / "history.db"),
            }
        )
        self.memory.llm.generate_response = self.aside(self.memory.llm.generate_response)
        return 1

    def close(self, _: Call) -> int:
        store = self.memory.vector_store
        (store.connection_pool if hasattr(store, "connection_pool") else store.client).close()
        self.memory.db.close()
        self.memory = None
        return 1

    def load_reranker(self, _: Call) -> int:
        self.memory.reranker = RerankerFactory.create("sentence_transformer", {"model": RERANKER})
        return 1

    def seed(self, call: Call) -> int:
        """Stores what a raw add would, with the vectors given."""
        vectors = np.fromfile(call["file"], dtype="<f4").reshape(-1, DIMENSIONS)
        self.insert(call["memories"], vectors.tolist())
        return len(vectors)

    def insert(self, memories: list[Call], vectors: list[list[float]]) -> None:
        payloads = [
            {
                **m.get("metadata", {}),
                "user_id": m["user_id"],
                "role": m.get("role", "user"),
                "data": m["memory"],
                "hash": hashlib.md5(m["memory"].encode()).hexdigest(),
                "text_lemmatized": lemmatize_for_bm25(m["memory"]),
                "created_at": m["created_at"],
                "updated_at": datetime.now(UTC).isoformat(),
            }
            for m in memories
        ]
        self.memory.vector_store.insert(vectors=vectors, payloads=payloads, ids=[m["id"] for m in memories])

    def search(self, call: Call) -> int:
        filters = {"user_id": call["user"], **call.get("metadata", {})}
        rerank = call.get("rerank", False)
        hits = self.memory.search(call["text"], filters=filters, top_k=call["limit"], rerank=rerank)["results"]
        if rerank and not any(hit["rerank_score"] for hit in hits):
            raise RuntimeError("Mem0 did not rerank")
        return len(hits)

    def page(self, call: Call) -> int:
        return len(self.memory.get_all(filters={"user_id": call["user"]}, top_k=call["limit"])["results"])

    export = page

    def get(self, call: Call) -> int:
        return int(self.memory.get(call["id"]) is not None)

    def history(self, call: Call) -> int:
        return len(self.memory.history(call["id"]))

    def add(self, call: Call) -> int:
        said = call.get("messages") or call["text"]
        return len(self.memory.add(said, user_id=call["user"], run_id=call.get("run"), infer=False)["results"])

    def procedure(self, call: Call) -> int:
        owner = {"user_id": call["user"], "agent_id": call["agent"], "run_id": call["run"]}
        return len(self.memory.add(call["messages"], memory_type="procedural_memory", **owner)["results"])

    def update(self, call: Call) -> int:
        return len(self.memory.update(call["id"], call["text"]))

    def delete(self, call: Call) -> int:
        return len(self.memory.delete(call["id"]))

    def erase(self, call: Call) -> int:
        self.memory.delete_all(user_id=call["user"])
        return int(not self.aside(self.page)({**call, "limit": 1})) * call["limit"]

    def fill(self, call: Call) -> int:
        """Gives an owner memories to erase, quickly."""
        memories = [{**m, "id": str(uuid.uuid4())} for m in call["memories"]]
        self.insert(memories, np.random.default_rng().normal(size=(len(memories), DIMENSIONS)).tolist())
        return len(memories)

    def reembed(self, call: Call) -> int:
        """Mem0 has no such call. This is the quickest that its parts allow: embed in batches, and insert."""
        memories = call["memories"]
        self.insert(memories, self.memory.embedding_model.embed_batch([m["memory"] for m in memories], "add"))
        return len(memories)


def describe() -> str:
    import torch

    installed = {d.name for d in distributions()}
    extras = " and ".join(sorted(installed & {"spacy", "fastembed"})) or "neither spaCy nor fastembed"
    packages = ", ".join(f"{p} {version(p)}" for p in ("mem0ai", "qdrant-client", "sentence-transformers", "torch"))
    return f"{packages}; {torch.get_num_threads()} threads; {extras}"


def main() -> None:
    worker, replies = Worker(), sys.stdout
    sys.stdout = sys.stderr
    for line in sys.stdin:
        call = json.loads(line)
        if call["verb"] == "describe":
            reply: Call = {"text": describe()}
        else:
            worker.untimed, start = 0.0, time.perf_counter()
            count = getattr(worker, call["verb"])(call)
            reply = {"count": count, "seconds": time.perf_counter() - start - worker.untimed}
        print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    main()
