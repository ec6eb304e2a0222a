"""No request that schemathesis makes from loci's own OpenAPI document gets a 5xx."""

import json

import httpx

WEBHOOKS = "webhook"
# Real ids and a real filter let requests past the first check, and into the code behind it.
HOOKS = """
import json, os, schemathesis

KNOWN = json.loads(os.environ["KNOWN"])

@schemathesis.hook
def before_call(context, case, kwargs):
    if len(repr(case.body) + repr(case.query)) % 3 == 0:
        return
    case.headers.pop("Loci-Scope", None)
    for name in case.path_parameters or {}:
        case.path_parameters[name] = KNOWN.get(name, case.path_parameters[name])
    if isinstance(case.body, dict) and "rerank" in case.body:
        case.body["rerank"] = False
    if isinstance(case.body, dict) and "filters" in case.body:
        case.body["filters"] = {"user_id": "ana"}
"""


def fuzz(tenant, folder, known, *selection):
    (folder / "steer.py").write_text(HOOKS)
    report = tenant.run(
        *["schemathesis", "run", tenant.url + "/openapi.json", "--header", "Authorization: Token " + tenant.key],
        *["--checks", "not_a_server_error", "--phases", "fuzzing", "--max-examples", "15", "--seed", "1"],
        *["--suppress-health-check", "all", "--generation-database", "none", "--no-color", *selection],
        cwd=folder,
        SCHEMATHESIS_HOOKS="steer",
        PYTHONPATH=str(folder),
        KNOWN=json.dumps(known),
    )
    assert " generated" in report, report


def ids_of(tenant, add):
    with httpx.Client(base_url=tenant.url, headers={"Authorization": "Token " + tenant.key}) as client:
        known = client.get("/v1/ping/").json() | {"type": "user", "name": "ana", "number": "1"}
        if add:
            added = client.post("/v3/memories/add/", json={"text": "Keeps goats", "user_id": "ana"}).json()
            known |= {"memory_id": added["results"][0]["id"], "event_id": added["event_id"]}
        return known


def test_routes(plain_server, tmp_path):
    tenant = plain_server.tenant()
    fuzz(tenant, tmp_path, ids_of(tenant, add=True), "--exclude-path-regex", WEBHOOKS)


def test_webhook_routes(plain_server, tmp_path):
    # This tenant never has a memory, so nothing is ever sent to an address that was made up.
    tenant = plain_server.tenant()
    fuzz(tenant, tmp_path, ids_of(tenant, add=False), "--include-path-regex", WEBHOOKS)
