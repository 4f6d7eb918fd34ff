"""The example bot, against a local mock of Telegram's Bot API."""

import json
import os
import queue
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl

import pytest

BOT = Path(__file__).parents[2] / "examples/telegram_bot.py"
TOKEN = "123:right"


def message(chat, text):
    sender = {"id": chat, "type": "private", "first_name": f"Person {chat}"}
    return {"message_id": 1, "date": 1, "chat": sender, "text": text}


class BotApi(BaseHTTPRequestHandler):
    def do_POST(self):
        fields = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        token, method = self.path.removeprefix("/bot").split("/")
        if method == "sendMessage":
            self.server.sent.put((int(fields["chat_id"]), fields["text"]))
        results = {
            "getMe": {"id": 123, "is_bot": True, "first_name": "Bot", "username": "a_bot"},
            "getUpdates": self.server.updates[int(fields.get("offset", 0)) :],
            "sendMessage": message(1, "sent"),
        }
        self.send_response(200 if token == TOKEN else 401)
        self.end_headers()
        answer = {"ok": token == TOKEN, "result": results.get(method, True)}
        self.wfile.write(json.dumps(answer).encode())

    def log_message(self, *details):
        pass


@pytest.fixture
def telegram():
    with ThreadingHTTPServer(("127.0.0.1", 0), BotApi) as mock:
        mock.sent, mock.updates = queue.Queue(), []
        threading.Thread(target=mock.serve_forever, args=[0.01], daemon=True).start()
        yield mock
        mock.shutdown()


def start(telegram, token, *options):
    line = [sys.executable, BOT, "--api", f"http://127.0.0.1:{telegram.server_port}", *options]
    env = os.environ | {"TELEGRAM_TOKEN": token, "no_proxy": "*"}
    return subprocess.Popen(line, env=env, stderr=subprocess.PIPE, text=True)


def test_it_answers_only_the_named_chats_each_with_its_own_history(telegram, starter):
    events = [
        {"message": message(9, "Hello?")},
        {"message": message(7, "/start")},
        {"message": message(7, "Hi, Tom.")},
        {"edited_message": message(7, "Hi, Tim.")},
        {"message": message(-8, "Hi, Tom.")},
        {"message": message(7, "Hi, Tom.")},
    ]
    telegram.updates = [{"update_id": number} | event for number, event in enumerate(events)]
    with start(telegram, TOKEN, "--chat", "7", "--chat", "-8") as bot:
        try:
            sent = [telegram.sent.get(timeout=90) for _ in range(3)]
        finally:
            bot.terminate()
        assert "Not answering Person 9. To do so, add --chat 9" in bot.stderr.read()
    first = starter.reply("Hi, Tom.")
    later = starter.reply("Hi, Tom.", ["Hi, Tom.", first])
    assert sent == [(7, first), (-8, first), (7, later)] and telegram.sent.empty()


def test_a_wrong_token_is_told_and_not_shown(telegram):
    with start(telegram, "123:wrong") as bot:
        told = bot.stderr.read()
    assert bot.returncode == 1 and "refused the token" in told and "123:wrong" not in told
