"""The reply-and-serve install. `make small` builds it, and runs this with its Python."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from importlib.util import find_spec
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

STORED = Path(__file__).parent / "stored"
COMMAND = shutil.which("replique", path=Path(sys.executable).parent)
MOST_MEGABYTES = 300
KEY = "a key for this test"
PAIRS = "prompt,reply\nand the cat?,it says meow!\nand the cat?,it says moo!\n"


class SmallInstall(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (self.folder / "pairs.csv").write_text(PAIRS)
        for name in ("format-1", "format-2"):  # as finished runs, which can be changed
            unfinished = shutil.ignore_patterns("checkpoint.*")
            shutil.copytree(STORED / name, self.folder / name, ignore=unfinished)

    def start(self, *arguments):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        process = subprocess.Popen(
            [COMMAND, *arguments], cwd=self.folder, encoding="utf-8", **pipes
        )
        self.enterContext(process)
        self.addCleanup(process.kill)
        return process

    def lines(self, *arguments, text=""):
        process = self.start(*arguments)
        output, errors = process.communicate(text, timeout=60)
        self.assertEqual(process.returncode, 0, errors)
        return output.splitlines()

    def test_the_starter_answers(self):
        self.assertRegex(self.lines("reply", "Thanks a lot!")[0], r"\w")
        self.assertEqual(len(self.lines("chat", text="Salut !\nÇa va ?\n")), 2)
        self.assertEqual(len(set(self.lines("suggest", "Dinner tonight?"))), 3)
        scores = [json.loads(line)["log_prob"] for line in self.lines("score", "pairs.csv")]
        self.assertEqual([score < 0 for score in scores], [True, True])
        self.assertGreater(json.loads(self.lines("info", "--json")[0])["stores"]["found"], 1000)

    def test_stored_models_answer_as_in_the_full_install(self):
        for name, wrong in {"format-1": -11.267775, "format-2": -6.433916}.items():
            model = "-m", name
            self.assertEqual(self.lines("reply", "and the cow?", *model), ["it says moo!"])
            self.assertIn("it says meow!", self.lines("chat", *model, text="and the cat?\n")[0])
            self.assertEqual(self.lines("suggest", "and the dog?", *model)[0], "it says woof!")
            score = json.loads(self.lines("score", "pairs.csv", *model)[1])["log_prob"]
            self.assertAlmostEqual(score, wrong, delta=1e-3)

    def test_a_model_is_taught_made_to_forget_and_shared(self):
        self.lines("teach", "and the fox?", "nobody knows", "-m", "format-2")
        self.lines("forget", "meow", "-m", "format-2")
        self.lines("share", "-m", "format-2", "-o", "copy")
        self.assertEqual(json.loads(self.lines("info", "--json", "-m", "copy")[0])["forgotten"], 1)
        fox, cat = self.lines("reply", "-m", "copy", text="and the fox?\nand the cat?\n")
        self.assertEqual(fox, "nobody knows")
        self.assertNotIn("meow", cat)

    def test_training_says_why_it_cannot_run(self):
        self.assertIsNone(find_spec("torch"))
        for line in (["train"], ["lm", "train"]):
            process = self.start(*line, "pairs.csv", "-o", "new")
            self.assertRegex(process.communicate()[1], r"\Aerror: Training needs PyTorch.*\n\Z")
            self.assertEqual(process.returncode, 1)
            self.assertFalse((self.folder / "new").exists())

    def test_the_server_answers_and_says_why_it_cannot_train(self):
        server = self.start("serve", "--port", "0", "--key", KEY, "--models", self.folder)
        address = server.stdout.readline().strip() or self.fail(server.stderr.read())

        def ask(path, body=None, method=None):
            headers = {"Authorization": f"Bearer {KEY}", "Content-Type": "application/json"}
            data = body and json.dumps(body).encode()
            request = Request(address + path, data, headers, method=method)
            with build_opener(ProxyHandler({})).open(request, timeout=60) as response:
                return response.read().decode()

        self.assertIn("import ", ask(re.search(r'type="module" src="(.+?)"', ask("/"))[1]))
        asked = {"model": "format-2", "messages": [{"role": "user", "content": "and the cow?"}]}
        answer = json.loads(ask("/v1/chat/completions", asked))
        self.assertEqual(answer["choices"][0]["message"]["content"], "it says moo!")
        answer = json.loads(
            ask("/api/reply", {"model": "starter", "text": "Hi", "attention": True})
        )
        self.assertTrue(answer["reply"] and answer["attention"]["weights"])

        lesson = json.loads(ask("/api/lesson"))
        self.assertEqual(lesson["stage"], "off")
        self.assertIn("needs PyTorch", lesson["error"])
        with self.assertRaises(HTTPError) as refused:
            ask("/api/uploads?name=chat.json", {"messages": []}, "PUT")
        self.assertIn("needs PyTorch", self.enterContext(refused.exception).read().decode())


def tearDownModule():
    """Last, so that the bytecode that Python wrote meanwhile counts too."""
    size = int(subprocess.check_output(["du", "-sm", sys.prefix]).split()[0])
    print(f"\nThe reply-and-serve install takes {size} MB.")
    assert size <= MOST_MEGABYTES


if __name__ == "__main__":
    os.environ.pop("PYTHONPATH", None)  # so that the installed copy runs
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    unittest.main()
