"""Options, scripts, exit codes, and output that cannot be written."""

import json
import os
import signal
import socket
import subprocess
import tempfile
import unittest
from pathlib import Path

NABLA = os.path.abspath(os.environ["NABLA"])
ROOT = Path(__file__).resolve().parents[2]
PATIENCE_SECONDS = 120


class CommandLineTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def nabla(self, *arguments, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"} | options
        return subprocess.run([NABLA, *arguments], cwd=self.folder, timeout=PATIENCE_SECONDS, check=False, **options)

    def test_what_follows_a_script_is_its_arguments(self):
        (self.folder / "a.nabla").write_text('#!/usr/bin/env nabla\nprint(arg(1), arg(2), arg(3, "none"))')
        self.assertEqual(self.nabla("a.nabla", "one", "--json").stdout, "one --json none\n")
        self.assertEqual(self.nabla("-e", "a = arg(1)", "-e", "a", "--json", "word").stdout, '"word"\n')

    def test_standard_input_is_a_script(self):
        self.assertEqual(self.nabla(input="1 +\n2").stdout, "3\n")
        self.assertEqual(self.nabla("-", "word", input="arg(1)").stdout, "word\n")
        ours, theirs = socket.socketpair()
        with ours, theirs:
            ours.sendall(b"2^10")
            ours.shutdown(socket.SHUT_WR)
            self.assertEqual(self.nabla(stdin=theirs).stdout, "1024\n")

    def test_a_piped_repl_goes_on_after_an_error(self):
        done = self.nabla("-i", input="a = (1 +\n2)\nwrong +* \na\n")
        self.assertEqual((done.stdout, done.returncode), ("3\n", 0))

    def test_a_script_as_windows_saves_it(self):
        (self.folder / "a.nabla").write_bytes(b"\xef\xbb\xbfx = 1 + \\\r\n 2\r\nx\r\ny = * 2\r\n")
        self.assertIn("a.nabla:4:5: error", self.nabla("a.nabla").stderr)
        (self.folder / "a.nabla").write_bytes("1 + 1".encode("utf-16"))
        self.assertIn("UTF-8", self.nabla("a.nabla").stderr)

    def test_bad_usage(self):
        for arguments in (["--jsn"], ["-e"], ["--digits", "0"], ["--threads", "two"], ["--seed=-1"], ["no.nabla"]):
            done = self.nabla(*arguments)
            self.assertEqual((done.returncode, done.stdout), (2, ""))
            self.assertIn(arguments[0].partition("=")[0], done.stderr)

    def test_digits_and_seed(self):
        self.assertEqual(self.nabla("--digits", "3", "-e", "pi").stdout, "3.14\n")
        draws = [self.nabla("--seed", seed, "-e", "rand()").stdout for seed in "112"]
        self.assertEqual(draws[0], draws[1])
        self.assertNotEqual(draws[0], draws[2])

    def test_an_error_shows_place_line_and_mend(self):
        done = self.nabla("-e", "1\n\tθ = 1/2x")
        self.assertEqual(done.returncode, 1)
        self.assertEqual(
            done.stderr.splitlines(),
            [
                "-e:2:6: error: `1/2x` can be read in two ways",
                "     θ = 1/2x",
                "         ^^^^",
                "  write `1/(2x)` or `(1/2)*x`",
            ],
        )

    def test_a_long_line_is_quoted_around_its_error(self):
        _, line, carets, _ = self.nabla("-e", "θ + " * 500 + "* 2" + " + θ" * 500).stderr.splitlines()
        self.assertLess(len(line), 120)
        self.assertEqual(line[carets.index("^")], "*")

    def test_text_cannot_send_codes(self):
        text = '"\x1b[2J\x9b\u202e"'
        for script in (text, f"print({text})", f"({text} = [{text}], b = [1])", f"{text} + * 1"):
            for options in ([], ["--json"]):
                done = self.nabla(*options, "-e", script)
                self.assertNotRegex(done.stdout + done.stderr, "[\x1b\x9b]")
        self.assertEqual(json.loads(self.nabla("--json", "-e", text).stdout), text[1:-1])

    def test_a_closed_pipe_ends_the_script_quietly(self):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with subprocess.Popen([NABLA, "-e", "while true { print(1) }"], **pipes) as child:
            child.stdout.close()
            self.assertEqual(child.wait(PATIENCE_SECONDS), 141)
            self.assertEqual(child.stderr.read(), b"")

    def test_a_full_disk_is_an_error(self):
        with open("/dev/full", "w") as full:
            done = self.nabla("-e", "1", stdout=full)
        self.assertEqual(done.returncode, 1)
        self.assertIn("No space", done.stderr)

    def test_ctrl_c_ends_a_script(self):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with subprocess.Popen([NABLA, "-e", "1; while true { }; 2"], **pipes) as child:
            child.stdout.readline()
            child.send_signal(signal.SIGINT)
            self.assertEqual(child.wait(PATIENCE_SECONDS), 130)
            self.assertEqual(child.stdout.read(), b"")

    def test_the_man_page_names_every_option(self):
        page = (ROOT / "docs/nabla.1").read_text().replace("\\-", "-")
        options = [line.split()[0] for line in self.nabla("--help").stdout.splitlines() if line.startswith("  -")]
        self.assertIn("--json", options)
        self.assertEqual([option for option in options if option not in page], [])


if __name__ == "__main__":
    unittest.main()
