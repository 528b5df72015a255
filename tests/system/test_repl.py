"""The REPL, through a pseudo-terminal."""

import os
import pty
import re
import select
import signal
import stat
import tempfile
import termios
import unittest
from pathlib import Path

NABLA = os.path.abspath(os.environ["NABLA"])
PATIENCE_SECONDS = 60
CODE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|\x1b[78]|[\r\a]")
UP, CTRL_C, CTRL_D, CTRL_U = "\x1b[A", "\x03", "\x04", "\x15"


class Terminal:
    def __init__(self, folder, arguments, environment, columns):
        self.raw = b""
        self.pid, self.descriptor = pty.fork()
        if self.pid == 0:
            termios.tcsetwinsize(0, (40, columns))
            os.chdir(folder)
            os.execve(NABLA, [NABLA, *arguments], environment)

    def type(self, keys):
        os.write(self.descriptor, keys.encode())

    def wait_for(self, pattern):
        """What was shown since the last wait, once it matches."""
        raw = b""
        while not re.search(pattern, shown := CODE.sub("", raw.decode(errors="replace"))):
            if not select.select([self.descriptor], [], [], PATIENCE_SECONDS)[0]:
                raise TimeoutError(f"no {pattern!r} in {shown!r}")
            raw += os.read(self.descriptor, 1 << 16)
        self.raw += raw
        return shown

    def enter(self, keys):
        """The lines between the entry and the next prompt."""
        self.type(keys + "\n")
        return "\n".join(self.wait_for(r"\n[∇…] \Z").split("\n")[1:-1])

    def exit_code(self):
        pid, self.pid = self.pid, None
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])

    def close(self):
        if self.pid:
            os.kill(self.pid, signal.SIGKILL)
            self.exit_code()
        os.close(self.descriptor)


class ReplTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def start(self, *arguments, columns=100, **variables):
        own = {"TERM": "xterm", "INPUTRC": os.devnull, "XDG_STATE_HOME": str(self.folder / "state"), "NO_COLOR": ""}
        terminal = Terminal(self.folder, arguments, os.environ | own | variables, columns)
        self.addCleanup(terminal.close)
        terminal.wait_for(r"∇ \Z")
        return terminal

    def test_an_error_keeps_the_names(self):
        repl = self.start()
        repl.enter("a = 6")
        self.assertRegex(repl.enter("a + * 2"), r"input:1:5: error.*\n +a \+ \* 2\n {8}\^\n")
        self.assertIn("did you mean", repl.enter("sqr(4)"))
        self.assertEqual(repl.enter("7a"), "42")
        repl.type("quit\n")
        self.assertEqual(repl.exit_code(), 0)

    def test_an_unfinished_statement_asks_for_more(self):
        repl = self.start()
        for line in ["f(x) = {", "\ty = x +", "1", "2y"]:
            repl.type(line + "\n")
            repl.wait_for(r"\n… \Z")
        repl.enter("}")
        self.assertEqual(repl.enter("f(2)"), "6")
        repl.enter("1 +")
        self.assertIn("a value is missing", repl.enter(""))

    def test_a_paste_is_one_entry(self):
        text = "r = minimize x^2\r  with gd(0.25)\r  from 8 for 1 steps\rr.x + 100"
        for keys in (f"\x1b[200~{text}\x1b[201~\r", f"{text}\r"):
            repl = self.start()
            repl.type(keys)
            self.assertNotIn("error", repl.wait_for(r"\n104\n∇ \Z"))

    def test_a_pasted_transcript_loses_its_prompts(self):
        repl = self.start()
        repl.type("\x1b[200~∇ 2 + 3\r5\r∇ ans +\r… 100\x1b[201~\r")
        self.assertNotIn("error", repl.wait_for(r"\n105\n∇ \Z"))
        self.assertEqual(repl.enter("∇ x^2 at 3"), "6")

    def test_tab_completes_what_fits(self):
        (self.folder / "measured data.csv").write_text("time,Mass (kg)\n1,2\n2,4\n")
        repl = self.start()
        repl.enter('table = load("meas\t)')
        repl.enter("result = minim\tx^2 wi\tmomen\t(0.1, be\t0) fr\t10 for 1 st\tusi\tcli\t100")
        self.assertEqual(repl.enter("resu\t.statu\t"), "done")
        self.assertEqual(repl.enter("result.at.\t"), "8")
        self.assertEqual(repl.enter("tab\t.Ma\t"), "[2, 4]")
        self.assertEqual(repl.enter('table["Ma\t]'), "[2, 4]")
        self.assertEqual(repl.enter("(fit Mass\t ~ k*tim\t over table).k"), "2")

    def test_tab_lists_the_choices(self):
        repl = self.start()
        repl.type("minimize x^2 with ada\t")
        self.assertNotIn("abs", repl.wait_for(r"adadelta +adagrad +adam +adamw"))
        repl.type(CTRL_U + "explain x^2 \t")
        repl.wait_for(r"at +wrt")

    def test_tab_gives_greek_letters_in_any_locale(self):
        repl = self.start(LC_ALL="C")
        repl.enter("\\theta\t = 3")
        self.assertEqual(repl.enter("2θ + \\the\t + θθ\x7f"), "12")

    def test_history_outlives_the_session(self):
        repl = self.start()
        repl.enter('[len(chars("\\n")),')
        repl.enter("2]")
        repl.enter("3 + 4")
        repl.type(CTRL_D)
        self.assertEqual(repl.exit_code(), 0)
        self.assertEqual(stat.S_IMODE((self.folder / "state/nabla/history").stat().st_mode), 0o600)
        repl = self.start()
        self.assertEqual(repl.enter(UP), "7")
        self.assertEqual(repl.enter("[le" + UP).split("\n")[-1], "[1, 2]")

    def test_a_history_that_cannot_be_written_does_no_harm(self):
        (self.folder / "state").write_text("a file, not a folder")
        repl = self.start()
        repl.enter("3 + 4")
        self.assertEqual(repl.enter(UP), "7")

    def test_help(self):
        repl = self.start()
        self.assertRegex(repl.enter("help"), r"(?s)minimize.*optimizers")
        self.assertRegex(repl.enter("help minimize"), r"(?s)subject to.*Example")
        self.assertRegex(repl.enter("help adam"), r"(?s)beta1 = 0.9.*Example.*Source.*state m")
        self.assertIn("lbfgs", repl.enter("?optimizers"))
        self.assertIn("if C then", repl.enter("help if"))
        self.assertIn("did you mean `sqrt`", repl.enter("help sqrtt"))
        self.assertIn("cross_entropy", repl.enter("help entropy"))

    def test_vars_and_clear(self):
        repl = self.start()
        repl.enter("x = 3; f(t) = t^2; A = ones(20, 30)")
        self.assertRegex(repl.enter("vars"), r"^A +<a 20×30 matrix>\nf +f\(t\) = t\^2\nx +3$")
        repl.enter("clear x")
        self.assertIn("error", repl.enter("x"))
        self.assertIn("has no value", repl.enter("clear x"))
        repl.enter("clear")
        self.assertIn("No name", repl.enter("vars"))
        repl.enter("vars = 5; help = 1")
        self.assertEqual(repl.enter("vars"), "5")

    def test_ctrl_c_drops_the_entry_at_hand(self):
        repl = self.start()
        repl.enter("a = (1 +")
        repl.type("2")
        repl.wait_for("2")
        repl.type(CTRL_C)
        repl.wait_for(r"\n∇ \Z")
        self.assertEqual(repl.enter("3"), "3")

    def test_ctrl_c_stops_a_loop(self):
        repl = self.start()
        repl.type("a = 5; print(a*a); while true { }\n")
        repl.wait_for("25\n")
        repl.type(CTRL_C)
        self.assertIn("interrupted", repl.wait_for(r"\n∇ \Z"))
        self.assertEqual(repl.enter("a"), "5")

    def test_ctrl_c_stops_a_run_and_keeps_its_best_point(self):
        repl = self.start()
        repl.type("r = minimize (x - 2)^2 with gd(0.1) from 10 for 1000 seconds\n")
        repl.wait_for(r"\n.*step")  # the progress line
        repl.type(CTRL_C)
        repl.wait_for(r"\n∇ \Z")
        self.assertEqual(repl.enter("r.status"), "interrupted")
        self.assertEqual(repl.enter("r.x"), "2")

    def test_colour_can_be_turned_off(self):
        for variables, has_colour in [({}, True), ({"NO_COLOR": "1"}, False), ({"TERM": "dumb"}, False)]:
            repl = self.start(**variables)
            repl.enter("1 + *")
            self.assertEqual(bool(re.search(rb"\x1b\[[\d;]*m", repl.raw)), has_colour)

    def test_typing_is_coloured_by_meaning(self):
        repl = self.start()
        repl.type("fit = 2; minimize (x - fit)^2 from 3 # note")
        repl.wait_for(r"(?s)note.*note")
        self.assertEqual(re.findall(rb"\x1b\[35m(\w+)", repl.raw)[-2:], [b"minimize", b"from"])
        self.assertNotIn(b"\x1b[35mfit", repl.raw)

    def test_values_fit_the_terminal(self):
        repl = self.start(columns=50)
        for entry in ["randn(100, 100)", "randn(60)", "(a = 1/(1..50), b = 1/(1..50), c = 1..50, d = 1/(1..50))"]:
            lines = repl.enter(entry).split("\n")[1:]
            self.assertLessEqual(max(map(len, lines)), 50)
            self.assertLess(len(lines), 25)

    def test_the_repl_can_follow_a_script_that_failed(self):
        repl = self.start("-i", "-e", "a = 4; nothing_here")
        self.assertEqual(repl.enter("a"), "4")


if __name__ == "__main__":
    unittest.main()
