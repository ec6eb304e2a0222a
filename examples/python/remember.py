"""Mem0's own client, on loci. Needs `pip install mem0ai`, `loci serve`, and its key in LOCI_API_KEY."""

import os

# Mem0's client reports to Mem0 whatever its host, unless this is set before the import.
os.environ["MEM0_TELEMETRY"] = "false"

from mem0 import MemoryClient

memory = MemoryClient(api_key=os.environ["LOCI_API_KEY"], host=os.environ.get("LOCI_URL", "http://127.0.0.1:8765"))

memory.add(
    [
        {"role": "user", "content": "I'm allergic to sesame, and I just moved to Porto."},
        {"role": "assistant", "content": "Welcome to Portugal!"},
    ],
    user_id="ana",
)

# There is no need to wait: what was added is already searchable.
for hit in memory.search("Do I have any food allergies?", filters={"user_id": "ana"})["results"]:
    print(f"{hit['score']:.2f} {hit['memory']}")
