"""Time `replique pairs` on generated exports, and chat-miner on the same WhatsApp file.

python -m benchmarks.reading [--messages N] [--only FORMAT...] [--keep FOLDER]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from . import exports

PEER = Path.home() / ".cache" / "replique-peers" / "chat-miner"
WRITERS = {
    name.removeprefix("write_").replace("_", "-"): writer
    for name, writer in vars(exports).items()
    if name.startswith("write_")
} | {"chat-miner": exports.write_whatsapp}


def measure(name: str, command: list[str | Path]) -> None:
    """Print a whole process's time and peak memory."""
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{name} failed: {' '.join(map(str, command))}")
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1024)
    print(f"{name:18}{time.perf_counter() - start:6.1f} s{megabytes:7,.0f} MB", flush=True)


def peer_command(export: Path) -> list[str | Path]:
    python = PEER / "bin" / "python"
    if not list(PEER.glob("lib/*/site-packages/chatminer")):
        subprocess.run([sys.executable, "-m", "venv", PEER], check=True)
        subprocess.run([python, "-m", "pip", "install", "-q", "chat-miner==0.6.0"], check=True)
    script = "import sys, chatminer.chatparsers as c; c.WhatsAppParser(sys.argv[1]).parse_file()"
    return [python, "-c", script, export]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=1_000_000)
    parser.add_argument("--only", nargs="+", choices=list(WRITERS), default=list(WRITERS))
    parser.add_argument("--keep", type=Path, help="write the exports here, and use them again")
    options = parser.parse_args()
    replique = Path(sys.executable).with_name("replique")
    with tempfile.TemporaryDirectory() as folder:
        for name in options.only:
            write = WRITERS[name]
            export = Path(options.keep or folder, f"{write.__name__}_{options.messages}")
            if not export.exists():
                write(export, exports.chat(options.messages))
            ours: list[str | Path] = [replique, "pairs", export]
            if name != "sharegpt":
                ours += ["--me", exports.OWNER]
            measure(name, peer_command(export) if name == "chat-miner" else ours)


if __name__ == "__main__":
    main()
