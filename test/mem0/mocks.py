"""What stands on loopback beside loci: a scripted language model and a webhook's receiver."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def eventually(check, seconds=60):
    """Returns the first true result of check."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return result


class Mock:
    def answer(self, headers, body):
        raise NotImplementedError

    def __enter__(self):
        answer = self.answer

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                reply = json.dumps(answer(self.headers, self.rfile.read(int(self.headers["Content-Length"])))).encode()
                self.send_response(200)
                self.send_header("Content-Length", str(len(reply)))
                self.end_headers()
                self.wfile.write(reply)

            def log_message(self, *_):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.server.shutdown()
        self.server.server_close()


class Model(Mock):
    """Draws one fact from each user message, and fills each of a schema's fields with all that it was shown."""

    def answer(self, headers, body):
        try:
            asked = json.loads(json.loads(body)["messages"][-1]["content"])
        except ValueError:
            asked = {}
        if "schema" in asked:
            shown = " | ".join(m["text"] for m in asked["memories"])
            reply = dict.fromkeys(asked["schema"].get("properties") or asked["schema"], shown)
        else:
            said = [m for m in asked.get("messages", []) if m.get("role") == "user"]
            facts = [{"text": "Fact: " + m["text"], "sources": [m["n"]], "categories": ["hobbies"]} for m in said]
            reply = {"facts": facts}
        return {"choices": [{"finish_reason": "stop", "message": {"role": "assistant", "content": json.dumps(reply)}}]}


class Receiver(Mock):
    def __init__(self):
        self.deliveries = []

    def answer(self, headers, body):
        self.deliveries.append((headers, body))
        return {}
