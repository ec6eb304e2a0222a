"""Hooks for schemathesis: real ids let two requests in three past the first check, and into the code behind it."""

import functools
import json
import os

import httpx
import schemathesis

loci = httpx.Client(base_url=os.environ["LOCI_URL"], headers={"Authorization": "Token " + os.environ["LOCI_API_KEY"]})


@functools.cache
def ids_for(operation):
    """Each operation gets a memory of its own, since an earlier one may have erased them all."""
    ids = loci.get("/v1/ping/").json() | {"type": "user", "name": "ana", "number": "1"}
    if "webhook" in operation:
        return ids
    added = loci.post("/v3/memories/add/", json={"text": operation, "user_id": "ana"}).json()
    return ids | {"memory_id": added["results"][0]["id"], "event_id": added["event_id"]}


@schemathesis.serializer("application/x-ndjson")
def one_line(context, value):
    return value if isinstance(value, bytes) else json.dumps(value, default=repr).encode()


@schemathesis.hook
def before_call(context, case, kwargs):
    body = case.body if isinstance(case.body, dict) else {}
    if body.get("rerank") is True:
        body["rerank"] = False  # it would download a second model
    if len(repr(case.body) + repr(case.query)) % 3 == 0:
        return
    ids = ids_for(case.operation.label)
    case.headers.pop("Loci-Scope", None)
    for fields in case.path_parameters or {}, body if "webhook" not in case.path else {}:
        fields.update({name: ids[name] for name in fields if name in ids})
    if "filters" in body or "query" in body:
        body["filters"] = {"user_id": "ana"}
        for name in "user_id", "agent_id", "app_id", "run_id":
            body.pop(name, None)
