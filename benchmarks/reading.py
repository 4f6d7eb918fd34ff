"""Time `replique pairs` on generated exports, and chat-miner on the same WhatsApp file.

python benchmarks/reading.py [--messages N] [--only messenger whatsapp telegram chat-miner]
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

PEER = Path.home() / ".cache" / "replique-peers" / "chat-miner"
OWNER, FRIEND = "Zoé Vasseur", "Sam Whitlock"
WORDS = (
    "I you we the a to on at it is was not so but and what when where see come home later tonight "
    "tomorrow dinner train work really think know maybe sure thanks love good late soon call"
)
# One message in three ends with one of these: accents, emoji, numbers, and a few secrets.
ENDINGS = 12 * ["déjà vu", "😊", "ça va ?", "at 19:30", "for 12 €", "\nsee you", "right?", "!"] + [
    "https://example.com/a",
    "06 39 98 12 34",
    "the wifi password is Tulip4821",
]


def chat(count: int) -> Iterator[tuple[int, str, str]]:
    """Yield (time, sender, text), oldest first."""
    rng, words, now = random.Random(0), WORDS.split(), 1_400_000_000
    for _ in range(count):
        now += rng.randrange(90) if rng.random() < 0.995 else 40_000
        text = " ".join(rng.choices(words, k=rng.randint(1, 14)))
        if rng.random() < 1 / 3:
            text += " " + rng.choice(ENDINGS)
        yield now, rng.choice((OWNER, FRIEND)), text


def write_whatsapp(path: Path, messages: Iterable[tuple[float, str, str]]) -> None:
    with path.open("w", encoding="utf-8") as file:
        for now, sender, text in messages:
            file.write(f"{time.strftime('%d/%m/%Y, %H:%M', time.gmtime(now))} - {sender}: {text}\n")


def write_telegram(path: Path, count: int) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.write('{"name": "Sam", "type": "personal_chat", "id": 2, "messages": [')
        for number, (now, sender, text) in enumerate(chat(count)):
            row = {
                "id": number,
                "type": "message",
                "date": time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(now)),
                "date_unixtime": str(now),
                "from": sender,
                "from_id": "user1" if sender == OWNER else "user2",
                "text": text,
                "text_entities": [{"type": "plain", "text": text}],
            }
            # Telegram indents, which makes its files this much larger.
            indented = json.dumps(row, ensure_ascii=False, separators=(",\n    ", ": "))
            file.write(("," if number else "") + indented)
        file.write("]}")


def write_messenger(path: Path, count: int) -> None:
    def escaped(text: str) -> str:
        return text.encode().decode("latin-1")

    messages = chat(count)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for part in range(-(-count // 10_000)):
            rows = [
                {
                    "sender_name": escaped(sender),
                    "timestamp_ms": now * 1000,
                    "content": escaped(text),
                    "is_geoblocked_for_viewer": False,
                }
                for now, sender, text in islice(messages, 10_000)
            ]
            thread = {"participants": [{"name": escaped(OWNER)}], "messages": rows[::-1]}
            name = f"messages/inbox/sam_{part // 10}/message_{10 - part % 10}.json"
            archive.writestr(name, json.dumps(thread, separators=(",\n      ", ": ")))


def measure(name: str, command: list[str | Path]) -> None:
    """Print a whole process's time and peak memory."""
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{name} failed: {' '.join(map(str, command))}")
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1024)
    print(f"{name:12}{time.perf_counter() - start:6.1f} s{megabytes:7,.0f} MB", flush=True)


def peer_command(export: Path) -> list[str | Path]:
    python = PEER / "bin" / "python"
    if not list(PEER.glob("lib/*/site-packages/chatminer")):
        subprocess.run([sys.executable, "-m", "venv", PEER], check=True)
        subprocess.run([python, "-m", "pip", "install", "-q", "chat-miner==0.6.0"], check=True)
    script = "import sys, chatminer.chatparsers as c; c.WhatsAppParser(sys.argv[1]).parse_file()"
    return [python, "-c", script, export]


def main() -> None:
    writers = {
        "messenger": write_messenger,
        "telegram": write_telegram,
        "whatsapp": lambda path, count: write_whatsapp(path, chat(count)),
        "chat-miner": lambda path, count: write_whatsapp(path, chat(count)),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=1_000_000)
    parser.add_argument("--only", nargs="+", choices=list(writers), default=list(writers))
    options = parser.parse_args()
    replique = Path(sys.executable).with_name("replique")
    with tempfile.TemporaryDirectory() as folder:
        for name in options.only:
            export = Path(folder, writers[name].__name__)
            if not export.exists():
                writers[name](export, options.messages)
            ours: list[str | Path] = [replique, "pairs", export, "--me", OWNER]
            measure(name, peer_command(export) if name == "chat-miner" else ours)


if __name__ == "__main__":
    main()
