"""Runs client.test.mjs, which drives npm's mem0ai."""

import shutil
from pathlib import Path


def test_node_client(tenant, node_project):
    shutil.copy(Path(__file__).with_name("client.test.mjs"), node_project)
    report = tenant.run(
        "node", "--test-reporter=tap", "client.test.mjs", cwd=node_project, HAS_MODEL=str(tenant.has_model)
    )
    assert "every public method was driven" in report and "# fail 0" in report
