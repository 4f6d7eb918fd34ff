"""A chat model's greedy replies, after two examples. It runs beside its own `transformers`."""

import json
import sys
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

BATCH, LONGEST = 20, 32
OPENING = [
    ("system", "You are a person texting with a friend. Answer with one short, casual sentence."),
    ("user", "just got back from the gym"),
    ("assistant", "nice, how was your workout?"),
    ("user", "What are you having for dinner?"),
    ("assistant", "Probably pasta, I'm too tired to cook."),
]


def conversation(row: dict) -> list[dict[str, str]]:
    turns = [*(turn[-200:] for turn in row.get("history", [])[-2:]), row["prompt"]]
    roles = ["user", "assistant", "user"][-len(turns) :]
    return [{"role": r, "content": text} for r, text in [*OPENING, *zip(roles, turns, strict=True)]]


name, path = sys.argv[1:]
tokenizer = AutoTokenizer.from_pretrained(name, padding_side="left")
model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.bfloat16)
rows = list(map(json.loads, Path(path).read_bytes().splitlines()))
for at in range(0, len(rows), BATCH):
    chats = list(map(conversation, rows[at : at + BATCH]))
    shape = {"padding": True, "return_tensors": "pt", "return_dict": True}
    inputs = tokenizer.apply_chat_template(chats, add_generation_prompt=True, **shape)
    written = model.generate(**inputs, max_new_tokens=LONGEST, do_sample=False)
    for tokens in written[:, inputs["input_ids"].shape[1] :]:
        reply = tokenizer.decode(tokens, skip_special_tokens=True).strip()
        if tokenizer.eos_token_id not in tokens:  # it ran out of room: keep its whole sentences
            reply = reply[: max(map(reply.rfind, ".!?")) + 1] or reply
        print(json.dumps({"reply": reply}), flush=True)
