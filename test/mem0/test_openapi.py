"""No request that schemathesis makes from loci's own OpenAPI document gets a 5xx."""

import re
from pathlib import Path

import pytest


# Webhooks are made in a tenant that never has a memory, so nothing is sent to an address that was made up.
@pytest.mark.parametrize("selection", ["--exclude-path-regex", "--include-path-regex"])
def test_no_server_error(plain_server, selection):
    tenant = plain_server.tenant()
    report = tenant.run(
        *["schemathesis", "run", tenant.url + "/openapi.json", "--header", "Authorization: Token " + tenant.key],
        *["--checks", "not_a_server_error", "--phases", "fuzzing", "--max-examples", "40", "--seed", "1"],
        *["--suppress-health-check", "all", "--generation-database", "none", "--no-color", selection, "webhook"],
        SCHEMATHESIS_HOOKS="steer",
        PYTHONPATH=str(Path(__file__).parent),
    )
    cases = re.search(r"(\d+) generated, (\d+) passed", report)
    assert cases and cases[1] == cases[2] != "0", report
