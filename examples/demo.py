"""Train for about a minute on the English small talk of chatterbot-corpus (BSD), and reply."""

from importlib.resources import files
from itertools import pairwise

import yaml

import replique

TOPICS = "ai botprofile computers conversations emotion food greetings health money psychology"
PROMPTS = [
    "Hello!",
    "How are you doing?",
    "Are you a robot?",
    "What do you eat?",
    "What is a computer?",
    "You are so arrogant.",
]

pairs = []
for topic in TOPICS.split():
    text = files("chatterbot_corpus").joinpath(f"data/english/{topic}.yml").read_text("utf-8")
    for lines in yaml.load(text, yaml.BaseLoader)["conversations"]:
        pairs += pairwise(lines)

# A few hundred pairs cannot teach English, only themselves. So this run learns them by heart
# instead of stopping at the best validation loss, and answers with its likeliest reply.
by_heart = {
    "network": {"dropout": 0.1},
    "training": {"keep": "last", "max_epochs": 60, "validations": 8},
    "decoding": {"strategy": "beam"},
}
model = replique.train(pairs, "demo", minutes=1, config=by_heart, overwrite=True)

for prompt, reply in zip(PROMPTS, model.reply_many(PROMPTS), strict=True):
    print(f"> {prompt}\n{reply}")
