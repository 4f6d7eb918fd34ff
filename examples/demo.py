"""From a WhatsApp export to replies and suggestions in its owner's style, in under a minute.

The export is model-written, and its people are invented.
"""

from pathlib import Path

import replique

PROMPTS = [
    "Do you want to get dinner tonight?",
    "Where are you right now?",
    "I passed my exam!!",
    "Sorry, I'm going to be a bit late",
    "How was work today?",
]

model = replique.train(Path(__file__).with_name("sample-export"), "demo", overwrite=True)
starter = replique.load()
for prompt in PROMPTS:
    print(f"\n> {prompt}")
    print(f"  before:   {starter.reply(prompt)}")
    print(f"  after:    {model.reply(prompt)}")
    print(f"  suggests: {'  |  '.join(model.suggest(prompt))}")
