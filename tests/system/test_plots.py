"""What pictures hold: SVG paths are read back as numbers, and terminal pictures as text."""

import itertools
import math
import os
import pty
import re
import struct
import subprocess
import tempfile
import termios
import unittest
import xml.etree.ElementTree as ET
from pathlib import Path

NABLA = os.environ["NABLA"]
BLUE, RED, GREEN, INK, MUTED, WHITE = "0072b2", "d55e00", "009e73", "1f2933", "6b7785", "ffffff"
BOWL = "f(x, y) = x^2 + 3y^2\n"
TABLE = 'd = (x = [1, 2, 3, 4], y = [3, 5, 8, 8], s = [1, 1, 2, 1], kind = ["a", "b", "b", "a"])\n'


def strokes(svg):
    """Each stroked path as its colour, its width and its unbroken pieces."""
    for path in ET.fromstring(svg).iter("{http://www.w3.org/2000/svg}path"):
        style = path.get("style", "") + "".join(f"{name}:{value};" for name, value in path.items())
        colour = re.search(r"stroke:rgb\((.*?)\)", style)
        if colour:
            parts = "".join(f"{round(float(part) * 2.55):02x}" for part in re.findall(r"[\d.]+", colour[1]))
            pieces = [
                [float(number) for number in re.findall(r"-?[\d.]+", piece)] for piece in path.get("d").split("M")
            ]
            width = float(re.search(r"stroke-width:([\d.]+)", style)[1])
            yield parts, width, [list(zip(p[::2], p[1::2], strict=True)) for p in pieces if len(p) > 2]


class Picture:
    """The first panel of an SVG, in the coordinates of the given ranges."""

    def __init__(self, svg, x, y):
        self.strokes, self.x, self.y = list(strokes(svg)), x, y
        frames = (p[0] for colour, width, p in self.strokes if (colour, width) == (MUTED, 1) and len(p[0]) == 3)
        (self.left, self.top), _, (self.right, self.bottom) = next(frames)

    def place(self, spot):
        across = (spot[0] - self.left) / (self.right - self.left)
        up = (self.bottom - spot[1]) / (self.bottom - self.top)
        return self.x[0] + across * (self.x[1] - self.x[0]), self.y[0] + up * (self.y[1] - self.y[0])

    def holds(self, spot):
        return self.left - 1 < spot[0] < self.right + 1 and self.top - 1 < spot[1] < self.bottom + 1

    def pieces(self, colour, width=None):
        found = [p for c, w, pieces in self.strokes if c == colour and width in (None, w) for p in pieces]
        return [[self.place(spot) for spot in piece] for piece in found if all(map(self.holds, piece))]

    def lines(self, colour, width=None):
        return [piece for piece in self.pieces(colour, width) if len(set(piece)) > 1]

    def dots(self, colour):
        return [piece[0] for piece in self.pieces(colour) if len(set(piece)) == 1]


class Plots(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def run_nabla(self, script, *options):
        command = [NABLA, *options, "-e", script]
        return subprocess.run(command, cwd=self.folder, capture_output=True, text=True, timeout=120, check=False)

    def text(self, script):
        done = self.run_nabla(script)
        self.assertIn(done.returncode, (0, 3), done.stderr)
        return done.stdout

    def file(self, script, name="a.svg"):
        self.assertEqual(self.text(f'{script} to "{name}"'), "")
        return (self.folder / name).read_bytes()

    def picture(self, script, x, y, clauses=""):
        return Picture(self.file(f"{script} for x in {x[0]}..{x[1]}, y in {y[0]}..{y[1]} {clauses}"), x, y)

    def ticks(self, script):
        """The numbers under the first panel, and those beside it from the top."""
        beside, below = self.text(script).split("└")[:2]
        return [float(tick) for tick in below.splitlines()[1].split()], re.findall(r"(\S+) ┤", beside)

    def assert_near(self, spots, expected, tolerance=0.01):
        self.assertEqual(len(spots), len(expected))
        for spot, wanted in zip(spots, expected, strict=True):
            self.assertLess(math.dist(spot, wanted), tolerance, (spots, expected))

    def assert_on(self, pieces, gap, tolerance=0.01):
        self.assertTrue(pieces)
        self.assertLess(max(abs(gap(x, y)) for piece in pieces for x, y in piece), tolerance)

    def test_a_function_and_its_derivative(self):
        picture = self.picture("f(t) = sin(t)\nplot f, f'", (-3, 3), (-2, 2))
        self.assert_on(picture.lines(BLUE), lambda x, y: y - math.sin(x))
        self.assert_on(picture.lines(RED), lambda x, y: y - math.cos(x))
        (sine,) = picture.lines(BLUE)
        self.assert_near([sine[0], sine[-1]], [(-3, math.sin(-3)), (3, math.sin(3))])

    def test_gaps_at_poles_and_jumps_but_not_on_steep_slopes(self):
        for function, pieces in [("tan(x)", 3), ("1/(x - 0.1234)", 2), ("floor(x + 0.5)", 7), ("tanh(1e4x)", 1)]:
            with self.subTest(function):
                self.assertEqual(len(self.picture(f"plot {function}", (-3, 3), (-9, 9)).lines(BLUE)), pieces)

    def test_a_curve_reaches_the_ends_of_its_domain(self):
        (arc,) = self.picture("plot sqrt(1 - x^2)", (-2.01, 2), (-1, 2)).lines(BLUE)
        self.assert_near([arc[0], arc[-1]], [(-1, 0), (1, 0)])

    def test_secants_close_in_on_the_tangent(self):
        picture = self.picture("plot x^2", (-2, 3), (-2, 9), "at 1")
        self.assert_on(picture.lines(RED), lambda x, y: y - (2 * x - 1))
        self.assert_on([picture.dots(GREEN)], lambda x, y: y - x * x, 0.02)
        slopes = [(b[1] - a[1]) / (b[0] - a[0]) for a, *_, b in picture.lines(GREEN)]
        self.assertEqual([round(slope, 1) for slope in slopes], [3.6, 2.8, 2.4])

    def test_a_corner_has_no_tangent(self):
        self.assertIn("no tangent at 0", self.text("plot abs(x) at 0"))
        self.assertEqual(self.picture("plot abs(x)", (-1, 1), (-1, 1), "at 0").lines(RED), [])

    def test_contours_lie_at_round_levels(self):
        for function in ["plot x^2 + 3y^2", "g(w) = w[1]^2 + 3w[2]^2\nplot g"]:
            contours = self.picture(function, (-2, 2), (-2, 2)).lines(WHITE)
            levels = {round(x * x + 3 * y * y, 1) for piece in contours for x, y in piece}
            self.assertEqual(levels, set(range(1, 16)))

    def test_a_bell_gets_even_levels_and_a_valley_close_ones(self):
        def levels(function):
            return [float(level) for level in re.findall(r"[┤│].* (\S+\d|\d)$", self.text(f"plot {function}"), re.M)]

        self.assertEqual(levels("exp(-x^2 - y^2)"), [0.8, 0.6, 0.4, 0.2])
        valley = levels("(1 - x)^2 + 100(y - x^2)^2")
        self.assertGreater(valley[0], 100 * valley[-1])

    def test_the_gradient_points_uphill(self):
        picture = self.picture(BOWL + "plot f", (-3, 3), (-3, 3), "at (1, 0.5)")
        for colour, direction in [(BLUE, math.atan2(3, 2)), (RED, math.atan2(-3, -2))]:
            ((start, end),) = picture.lines(colour)
            self.assert_near([start], [(1, 0.5)])
            self.assertAlmostEqual(math.atan2(end[1] - start[1], end[0] - start[0]), direction, 2)
        self.assertAlmostEqual(picture.right - picture.left, picture.bottom - picture.top, delta=0.2)

    def test_a_surface_has_slices_with_the_partial_derivatives(self):
        text = self.text(BOWL + "plot f at (1, -1) using surface = true")
        for label in ["along x, slope 2", "along y, slope -6", "gradient (2, -6)"]:
            self.assertIn(label, text)

    def test_level_curves(self):
        (circle,) = self.picture("plot x^2 + y^2 = 4", (-3, 3), (-3, 3)).lines(BLUE)
        self.assert_on([circle], lambda x, y: math.hypot(x, y) - 2)
        self.assert_near([circle[0]], [circle[-1]])
        self.assert_on(self.picture("plot y = 1/x", (-3, 3.1), (-3, 3)).lines(BLUE), lambda x, y: x * y - 1)

    def test_points_with_errors_classes_and_a_boundary(self):
        picture = self.picture(TABLE + "plot y ~ x over d", (0, 5), (0, 12), "using error = s")
        self.assert_near(picture.dots(BLUE), [(1, 3), (2, 5), (3, 8), (4, 8)])
        self.assert_near(picture.lines(BLUE)[2], [(3, 6), (3, 10)])
        picture = self.picture(TABLE + "plot y ~ x, x + y = 8 over d", (0, 5), (0, 12), "using color = kind")
        self.assert_near(picture.dots(BLUE), [(1, 3), (4, 8)])
        self.assert_on(picture.lines(INK), lambda x, y: x + y - 8)

    def test_a_race_follows_each_history(self):
        race = BOWL + "r = minimize f with gd(0.1), gd(0.3) from (3, 2) for 4 steps\nplot r"
        picture = self.picture(race, (-4, 4), (-3, 3))
        for colour, rate in [(BLUE, 0.1), (RED, 0.3)]:
            (path,) = picture.lines(colour)
            self.assert_near(path, [(3 * (1 - 2 * rate) ** k, 2 * (1 - 6 * rate) ** k) for k in range(5)])
        for contour in picture.lines(MUTED, 0.7):
            level = contour[0][0] ** 2 + 3 * contour[0][1] ** 2
            self.assert_on([contour], lambda x, y, level=level: x * x + 3 * y * y - level, 0.05)
        self.assertGreater(len(picture.lines(MUTED, 0.7)), 8)

    def test_constraints_are_drawn(self):
        script = "r = minimize (x - 2)^2 + (y - 1)^2 subject to x + y <= 1, -1 <= x <= 2\nplot r"
        slanted, low, high = self.picture(script, (-2, 3), (-2, 3)).lines(INK)
        self.assert_on([slanted], lambda x, y: x + y - 1)
        self.assert_on([low], lambda x, _: x + 1)
        self.assert_on([high], lambda x, _: x - 2)

    def test_panels_of_a_run(self):
        for start, panels in [("5", 3), ("[1, 2]", 2), ("ones(30)", 1)]:
            text = self.text(f"plot (minimize sum(w^2) with gd(0.1) from w = {start})")
            self.assertEqual(text.count("└"), panels)
            self.assertIn("10⁻", text)

    def test_a_diverged_run_keeps_the_scale(self):
        race = BOWL + "plot (minimize f with gd(0.1), gd(5) from (3, 2))"
        self.assertIn("gd(5), diverged", self.text(race))
        across, up = self.ticks(race)
        self.assertLess(max(abs(float(tick)) for tick in across + up), 5)

    def test_a_saved_result_keeps_its_path(self):
        self.text(BOWL + 'save((minimize f with gd(0.1) from (3, 2) for 2 steps), "r.json")')
        (path,) = self.picture('plot load("r.json")', (-4, 4), (-3, 3)).lines(BLUE)
        self.assert_near(path, [(3, 2), (2.4, 0.8), (1.92, 0.32)])

    def test_a_fit_over_its_data_with_residuals(self):
        picture = self.picture(TABLE + "plot (fit y ~ a*x + b over d)", (0, 5), (0, 12))
        self.assert_on(picture.lines(RED), lambda x, y: y - (1.8 * x + 1.5))
        self.assert_near(picture.dots(BLUE), [(1, 3), (2, 5), (3, 8), (4, 8)], 0.02)
        heights = [pieces[0][0][1] for colour, _, pieces in picture.strokes if colour == BLUE][-4:]
        residuals = [-0.3, -0.1, 1.1, -0.7]
        scales = [(b - a) / (q - p) for (a, p), (b, q) in itertools.pairwise(zip(heights, residuals, strict=True))]
        self.assertLess(max(scales), 0)
        self.assertAlmostEqual(min(scales) / max(scales), 1, delta=0.02)

    def test_a_model_that_ties_rows_is_drawn_at_its_rows(self):
        script = "d = (x = [1, 2, 3], y = [2, 6, 12])\nplot (fit y ~ a*cumsum(x) over d)"
        self.assert_near(self.picture(script, (0, 5), (0, 13)).lines(RED)[0], [(1, 2), (2, 6), (3, 12)], 0.02)

    def test_ranges_without_for(self):
        for function, low, high in [("(x - 100)^2", 90, 110), ("sqrt(1 - x^2)", -1, 1), ("log(x)", 0, 4)]:
            across, _ = self.ticks(f"plot {function}")
            self.assertEqual((across[0], across[-1]), (low, high))
        self.assertLess(float(self.ticks("plot tan(x) for x in -5..5")[1][0]), 20)

    def test_log_axes(self):
        self.assertEqual(self.ticks('plot 10^x for x in 0..3 using log = "y"')[1], ["1000", "100", "10", "1"])
        picture = Picture(self.file('plot x^2 for x in 1..100, y in 1..1e4 using log = "xy"'), (0, 2), (0, 4))
        self.assert_on(picture.lines(BLUE), lambda x, y: y - 2 * x)

    def test_a_million_points_make_a_small_file(self):
        for item in ["randn(1000000) ~ rand(1000000)", "randn(1000000)"]:
            self.assertLess(len(self.file(f"plot {item}")), 1_000_000)

    def test_one_spike_among_a_million_is_seen(self):
        self.assertEqual(self.ticks("v = zeros(1000000)\nv[654321] = 100\nplot v")[1][0], "100")

    def test_text_stays_text(self):
        (self.folder / "d.csv").write_text("x,y,kind\n1,2,\x1b[2Ja\n2,3,</svg><script>\n")
        script = 'plot y ~ x over "d.csv" using color = kind, title = "<script> & \\"b\\""'
        self.assertNotIn(b"script", self.file(script))
        ET.fromstring(self.file(script))
        text = self.text(script)
        self.assertNotIn("\x1b", text)
        self.assertIn('<script> & "b"', text)
        self.assertIn("\\x1b[2Ja", text)

    def test_png_and_pdf(self):
        self.assertEqual(struct.unpack(">4x4s8xII", self.file("plot x^2", "a.png")[:24]), (b"\r\n\x1a\n", 1200, 750))
        self.assertRegex(self.file("plot x^2", "a.PDF"), rb"(?s)^%PDF.*DejaVuSans.*%%EOF")

    def test_a_failed_plot_leaves_the_file(self):
        before = self.file("plot x^2")
        self.assertEqual(self.run_nabla('plot sqrt(x) for x in -2..-1 to "a.svg"').returncode, 1)
        self.assertEqual((self.folder / "a.svg").read_bytes(), before)

    def test_json_keeps_stdout_clean(self):
        done = self.run_nabla("plot x^2", "--json")
        self.assertEqual(done.stdout, "")
        self.assertIn("└", done.stderr)

    def test_a_terminal_gets_colour_and_its_own_width(self):
        for columns in (40, 110):
            ours, theirs = pty.openpty()
            termios.tcsetwinsize(theirs, (30, columns))
            environment = {name: value for name, value in os.environ.items() if name != "NO_COLOR"} | {"TERM": "xterm"}
            with subprocess.Popen([NABLA, "-e", "plot sin(x), cos(x)"], stdout=theirs, env=environment):
                os.close(theirs)
                output = b""
                while not re.search(rb" x\r\n$", output):
                    output += os.read(ours, 65536)
            os.close(ours)
            self.assertEqual(len(set(re.findall(rb"38;5;\d+", output))), 2)
            widest = max(map(len, re.sub(r"\x1b\[[\d;]*m", "", output.decode()).splitlines()))
            self.assertIn(widest, range(columns - 3, columns))

    def test_mistakes_name_their_cause(self):
        for script, cause in [
            ("plot a*x for x in 0..1", "`a` has no value and no range"),
            ("plot x*y*z", "room for two numbers"),
            ("x = 5\nplot x^2", "nothing varies"),
            ("result = 1\nplot reslt", "`result`"),
            ("plot x for x in 1..0", "no room to draw"),
            ('plot x for x in 0..1 using log = "x"', "log axis cannot reach 0"),
            ("plot x using colour = 1", "did you mean `color`"),
            ("plot x^2 using surface = true", "two numbers"),
            ("plot x^2 for x in 0..1 at 3", "outside the range"),
            ('plot x to "a.gif"', ".svg, .png or .pdf"),
            (TABLE + "plot kind ~ x over d", "holds text"),
            (TABLE + "plot y ~ x over d using color = knd", "did you mean `kind`"),
            ("plot [1, 2, 3] ~ [1, 2]", "2 rows"),
        ]:
            with self.subTest(script):
                done = self.run_nabla(script)
                self.assertEqual(done.returncode, 1)
                self.assertIn(cause, done.stderr)
