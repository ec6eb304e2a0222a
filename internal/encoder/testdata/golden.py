"""Writes what Hugging Face's libraries make of a few texts, for the Go tests to compare with.

Run from this folder, with sentence-transformers installed: python golden.py
"""

import base64
import json
from pathlib import Path
from typing import Any

import numpy as np
from sentence_transformers import CrossEncoder, SentenceTransformer

# Each model's prefixes for queries and for texts.
EMBEDDERS = {
    "sentence-transformers/all-MiniLM-L6-v2": ("", ""),
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": ("", ""),
    "intfloat/e5-small-v2": ("query: ", "passage: "),
}
RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"

STORY = "The ferry left late, so we ate sardines on the quay and argued about which tram to take home. "
QUERIES = ["where did she move?", "Which database does the billing service use?", "她对什么过敏？"]
EMBEDDED = [
    "I moved to Porto last week, and the flat has a lemon tree on its balcony.",
    "yes",
    "Thanks!",
    "Thank you",
    "Hi!",
    "?",
    "",
    "Billing runs on PostgreSQL 16 behind PgBouncer; see pkg/auth.go and ticket QX-7713.",
    "func add(a, b int) int { return a + b } // TODO: overflow",
    "我对芝麻过敏，请以后点菜时注意。",
    "Mañana cumplo treinta años y cenaré en Córdoba.",
    "Я переехала в Порту на прошлой неделе.",
    "Thanks!!! That's great 😀 see you at 7:30pm",
    STORY * 3,
]
AWKWARD = [
    "  leading,\ttabs\r\nand   trailing  ",
    "Café naïve Ångström façade; cafe\u0301 with a combining accent",
    "İstanbul'da ıhlamur, STRASSE straße ẞ, ΟΔΥΣΣΕΥΣ ὀδυσσεύς",
    "한국어는 받침이 있어요. \u1112\u1161\u11ab",
    "東京タワーへ行きました。ｶﾞｲﾄﾞ と がっこう か\u3099",
    "ＦＵＬＬ　ｗｉｄｔｈ ① ﬁne ㎏ ½ ™ x² Ⅻ …",
    "مرحباً بالعالم، كيف حالك؟ שָׁלוֹם עוֹלָם",
    "मुझे हिन्दी पढ़ना पसंद है। தமிழ் বাংলা",
    "ฉันชอบกินข้าวเหนียวมะม่วง Tiếng Việt rất đẹp",
    "👩\u200d👩\u200d👧 🇵🇹 👍🏽 ❤\ufe0f ☃ 𝒻𝒶𝓃𝒸𝓎 𠀀𪚥 \uf900",
    "zero\u200bwidth\u200d soft\u00adhyphen \ufeffbom no\u00a0break line\u2028sep \u202eoverride",
    "nul\x00byte bell\x07 esc\x1b[31m vt\x0bff\x0cnel\x85 \ufffd \ue000 \u0378",
    'C++ "unclosed $5.00 a_b-c @ana #tag ~/x|y ^_^ `code` «quoted» — ¿qué? ##ing',
    "literal [SEP] and[CLS]glued [MASK] [mask] </s> <s>x <mask> <unk> [UNK",
    "under▁score ▁▁ mark▁",
    "x" * 100 + " " + "y" * 101 + " supercalifragilisticexpialidocious",
    "https://example.com/a?b=1&c=%20#frag 3.14159 1,000,000 2023-05-22T10:00:00Z",
    "\u0301 a\u0301\u0302\u0303\u0304 e\u0323\u0302 ꙮꙮꙮ ᚠᚢᚦ",
    " \n ",
    STORY * 25,
    "我们昨天在码头吃了沙丁鱼然后坐电车回家" * 130,
]
PAIRS = [(query, text) for query in QUERIES[:2] for text in EMBEDDED]
# Pairs past the limit, whose ids alone are compared.
LONG_PAIRS = [("short", STORY * 25), (STORY * 25, "short"), (STORY * 14, STORY * 16), (STORY * 16, STORY * 14)]


def packed(vector: np.ndarray) -> str:
    """Returns a vector's direction as signed bytes in base64, which is within 0.0001 by cosine."""
    return base64.b64encode(np.round(vector / np.abs(vector).max() * 127).astype(np.int8).tobytes()).decode()


def embedder(name: str, query_prefix: str, text_prefix: str) -> dict[str, Any]:
    model = SentenceTransformer(name, device="cpu")
    ids = model.tokenizer(QUERIES + EMBEDDED + AWKWARD, truncation=True, max_length=model.max_seq_length)["input_ids"]
    return {
        "ids": [" ".join(map(str, row)) for row in ids],
        "queries": [packed(v) for v in model.encode([query_prefix + query for query in QUERIES])],
        "first": [packed(v[0].numpy()) for v in model.encode(QUERIES, output_value="token_embeddings")],
        "texts": [packed(v) for v in model.encode([text_prefix + text for text in EMBEDDED])],
    }


def reranker() -> dict[str, Any]:
    model = CrossEncoder(RERANKER, device="cpu")
    encoded = [model.tokenizer([query], [text], truncation=True) for query, text in PAIRS + LONG_PAIRS]
    return {
        "ids": [" ".join(map(str, row["input_ids"][0])) for row in encoded],
        "second": [sum(row["token_type_ids"][0]) for row in encoded],
        "logits": [round(float(logit), 3) for logit in model.predict(PAIRS)],
    }


def write(name: str, value: dict[str, Any]) -> None:
    Path(name.split("/")[-1] + ".json").write_text(json.dumps(value, indent=1, ensure_ascii=False) + "\n", "utf-8")


def main() -> None:
    write("texts", {"queries": QUERIES, "embedded": EMBEDDED, "awkward": AWKWARD, "pairs": PAIRS + LONG_PAIRS})
    for name, prefixes in EMBEDDERS.items():
        write(name, embedder(name, *prefixes))
    write(RERANKER, reranker())


if __name__ == "__main__":
    main()
