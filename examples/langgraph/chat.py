"""A LangGraph chat that remembers across threads.

Needs `pip install langgraph httpx`, `loci serve`, and its key in LOCI_API_KEY.
"""

import os
from typing import TypedDict

import httpx
from langgraph.graph import START, StateGraph

loci = httpx.Client(
    base_url=os.environ.get("LOCI_URL", "http://127.0.0.1:8765"),
    headers={"Authorization": "Token " + os.environ["LOCI_API_KEY"]},
)


class Turn(TypedDict, total=False):
    user: str
    thread: str
    said: str
    context: str
    reply: str


def recall(state: Turn) -> Turn:
    """Gets dated memories as one block that fits the budget."""
    request = {"query": state["said"], "filters": {"user_id": state["user"]}, "tokens": 500}
    return {"context": loci.post("/v3/memories/context/", json=request).raise_for_status().json()["context"]}


def answer(state: Turn) -> Turn:
    """Call your model here, with the context in its system prompt."""
    print(state["context"] or "(nothing remembered)", end="\n---\n")
    return {"reply": "Noted."}


def remember(state: Turn) -> Turn:
    """Stores the exchange, which is searchable when this returns."""
    messages = [{"role": "user", "content": state["said"]}, {"role": "assistant", "content": state["reply"]}]
    request = {"messages": messages, "user_id": state["user"], "run_id": state["thread"]}
    loci.post("/v3/memories/add/", json=request).raise_for_status()
    return {}


chat = StateGraph(Turn).add_sequence([recall, answer, remember]).add_edge(START, "recall").compile()

chat.invoke({"user": "ana", "thread": "monday", "said": "I'm allergic to sesame."})
chat.invoke({"user": "ana", "thread": "friday", "said": "Do I have any food allergies?"})
