"""Times loci's encoder beside sentence-transformers and ONNX Runtime, on one model with the same threads.

    pip install sentence-transformers onnxruntime
    python bench/encoder/compare.py [--threads N]

Every engine goes from strings to unit vectors, tokenizing included. The peers sort texts by length,
and keep the faster of two batch sizes.
"""

import argparse
import json
import os
import random
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import onnxruntime
import torch
from huggingface_hub import hf_hub_download
from sentence_transformers import SentenceTransformer
from tokenizers import Tokenizer

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
ONNX_MODEL = "Xenova/all-MiniLM-L6-v2"
MAX_TOKENS = 256
BATCH_SIZES = (8, 32)
ROUNDS = 2

WHO = ["Ana", "my brother", "our neighbour", "the new manager", "Tomasz", "her grandmother"]
DID = ["repaint the kitchen", "book the ferry to Madeira", "migrate the billing database", "adopt a greyhound"]
WHEN = ["last Friday", "in May 2023", "after the long weekend", "before the lease ran out", "at dawn"]
ASKS = ["When did {} {}?", "Why did {} decide to {}, and who helped?", "Did {} ever manage to {} in the end?"]

Embed = Callable[[list[str], int], np.ndarray]


@dataclass
class Result:
    name: str
    query_seconds: list[float]
    round_seconds: list[float]
    vectors: np.ndarray


def workload() -> tuple[list[str], list[str]]:
    """Returns short questions, and chat messages of one to five sentences."""
    rng = random.Random(1)

    def sentence() -> str:
        return f"{rng.choice(WHO)} wanted to {rng.choice(DID)} {rng.choice(WHEN)}."

    queries = [rng.choice(ASKS).format(rng.choice(WHO), rng.choice(DID)) for _ in range(200)]
    return queries, [" ".join(sentence() for _ in range(rng.randint(1, 5))) for _ in range(192)]


def seconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def measure(name: str, embed: Embed, queries: list[str], texts: list[str]) -> Result:
    vectors = embed(texts, BATCH_SIZES[0])
    rounds = [seconds(partial(embed, texts, size)) for size in BATCH_SIZES for _ in range(ROUNDS)]
    return Result(name, [seconds(partial(embed, [query], 1)) for query in queries], rounds, vectors)


def loci(threads: int, queries: list[str], texts: list[str]) -> Result:
    task = json.dumps({"threads": threads, "rounds": 2 * ROUNDS, "queries": queries, "texts": texts})
    here = Path(__file__).parent
    out = json.loads(subprocess.check_output(["go", "run", "."], input=task, text=True, cwd=here))
    return Result(f"loci, {out['kernel']}", out["queries"], out["rounds"], np.array(out["vectors"]))


def sentence_transformers(threads: int) -> Embed:
    torch.set_num_threads(threads)
    model = SentenceTransformer(MODEL, device="cpu")
    return lambda texts, size: np.asarray(model.encode(texts, batch_size=size))


def load_tokenizer() -> Tokenizer:
    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
    tokenizer.enable_truncation(MAX_TOKENS)
    tokenizer.enable_padding()
    return tokenizer


def onnx(file: str, threads: int) -> Embed:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(hf_hub_download(ONNX_MODEL, file), options, ["CPUExecutionProvider"])
    tokenizer = load_tokenizer()

    def embed(texts: list[str], size: int) -> np.ndarray:
        order = np.argsort([len(text) for text in texts])
        sums = []
        for start in range(0, len(texts), size):
            batch = tokenizer.encode_batch([texts[i] for i in order[start : start + size]])
            ids, mask = np.array([e.ids for e in batch]), np.array([e.attention_mask for e in batch])
            inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
            sums.append((session.run(None, inputs)[0] * mask[..., None].astype(np.float32)).sum(axis=1))
        vectors = np.concatenate(sums)[np.argsort(order)]
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    return embed


def report(results: list[Result], reference: Result) -> None:
    ours = results[0]
    print("| Engine | Query p50, ms | Query p95, ms | Texts/s | loci's lead: query | texts | Worst cosine |")
    print("|---|---|---|---|---|---|---|")
    for r in results:
        p50, p95 = np.percentile(r.query_seconds, [50, 95])
        best = min(r.round_seconds)
        print(
            f"| {r.name} | {p50 * 1e3:.2f} | {p95 * 1e3:.2f} | {len(r.vectors) / best:.0f} "
            f"| {p50 / np.median(ours.query_seconds):.2f}x | {best / min(ours.round_seconds):.2f}x "
            f"| {(r.vectors * reference.vectors).sum(axis=1).min():.4f} |"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--threads", type=int, default=os.cpu_count(), help="cores for every engine (default: all)")
    threads = parser.parse_args().threads
    os.environ["RAYON_NUM_THREADS"] = str(threads)
    queries, texts = workload()
    results = [
        loci(threads, queries, texts),
        measure("ONNX Runtime int8", onnx("onnx/model_quantized.onnx", threads), queries, texts),
        measure("ONNX Runtime fp32", onnx("onnx/model.onnx", threads), queries, texts),
        measure("sentence-transformers", sentence_transformers(threads), queries, texts),
    ]
    tokenizer = load_tokenizer()
    query_tokens, text_tokens = (np.mean([len(tokenizer.encode(t)) for t in each]) for each in (queries, texts))
    print(f"{MODEL}, threads: {threads}, mean tokens: {query_tokens:.0f} a query and {text_tokens:.0f} a text\n")
    report(results, results[-1])


if __name__ == "__main__":
    main()
