"""A file as people save or type it reads like a clean one, or is refused with its cause; what is saved comes back."""

import json
import os
import random
import subprocess
import tempfile
import unittest
from pathlib import Path

import numpy
import pandas

XY = {"x": [1, 2, 3], "y": [1.5, -2.25, 1200.5]}
BARE = {"c1": XY["x"], "c2": XY["y"]}
ROWS = "1,1.5\n2,-2.25\n3,1200.5\n"

# name: (content, table) or (content, table, options)
READ = {
    "clean": ("x,y\n" + ROWS, XY),
    "a byte order mark and CRLF": ("\ufeffx,y\r\n1,1.5\r\n2,-2.25\r\n3,1200.5\r\n", XY),
    "CR alone, and none at the end": ("x,y\r1,1.5\r2,-2.25\r3,1200.5", XY),
    "semicolons and decimal commas": ("x;y\n1;1,5\n2;-2,25\n3;1.200,5\n", XY),
    "decimal commas without a header": ("1;1,5\n2;-2,25\n3;1200,5\n", BARE),
    "tabs and decimal commas": ("x\ty\n1\t1,5\n2\t-2,25\n3\t1\u202f200,5\n", XY),
    "spaces and decimal commas": ("1 1,5\n2 -2,25\n3 1200,5\n", BARE),
    "quoted decimal commas": ('x,y\n1,"1,5"\n2,"-2,25"\n3,"1200,5"\n', XY),
    "thousands commas": ('x,y\n1,1.5\n2,-2.25\n3,"1,200.5"\n', XY),
    "Swiss and typographic marks": ("x;y\n+1;1.5\n2;\u22122.25\n3;1'200.5\n", XY),
    "Indian grouping": ('n\n"12,34,567"\n', {"n": [1234567]}),
    "Fortran exponents": ("  x   y\n  1   1.5D0\n  2 -22.5D-1\n  3   1.2005D+03\n", XY),
    "another column shows the decimal mark": ("a;b\n0,5;1.250\n", {"a": [0.5], "b": [1250]}),
    "three decimals after a point": ("a,b\n1.250,2.500\n", {"a": [1.25], "b": [2.5]}),
    "padded cells": (" x , y \n 1 , 1.5\n2,\t-2.25 \n3,\u00a01200.5\n", XY),
    "everything quoted": ('"x","y"\n"1","1.5"\n"2","-2.25"\n"3","1200.5"\n', XY),
    "runs of tabs": ("x\ty\n1\t\t1.5\n2\t-2.25\n3\t\t\t1200.5\n", XY),
    "tabs mixed with spaces": ("x y\n1\t1.5\n2  -2.25\n3 \t1200.5\n", XY),
    "an empty cell between tabs": ("a\tb\tc\n1\t\t3\n4\t5\t6\n", {"a": [1, 4], "b": ["nan", 5], "c": [3, 6]}),
    "a Markdown table": ("```\n| x | y |\n|---|--:|\n| 1 | 1.5 |\n| 2 | -2.25 |\n| 3 | 1200.5 |\n```\n", XY),
    "Excel's separator line": ("sep=;\nx;y\n1;1.5\n2;-2.25\n3;1200.5\n", XY),
    "a title": ("Run 7 of the day\nx,y\n" + ROWS, XY),
    "a title padded by a spreadsheet": ("Results,\n,\nx,y\n" + ROWS, XY),
    "a title with a comma, set apart": ("Results, March\n\nx,y\n" + ROWS, XY),
    "a title over no header": ("Run of the day\n" + ROWS, BARE),
    "settings": ("Operator:,Ada\nSamples,3\nGain,2.5\n\nx,y\n" + ROWS, XY),
    "settings over a wide table": ("Rows,1,\nwho,x,y\nAda,1,2\n", {"who": ["Ada"], "x": [1], "y": [2]}),
    "pairs that are no settings": ("Ada,5,\nBo,6,\nCy,7,\n", {"c1": ["Ada", "Bo", "Cy"], "c2": [5, 6, 7]}),
    "comments": ("# a, b\n#more\nx,y\n1,1.5\n# odd, this\n#9,9\n2,-2.25\n3,1200.5\n", XY),
    "a header in a comment": ("# made by a program\n# x y\n1 1.5\n2 -2.25\n3 1200.5\n", XY),
    "a comment of two words": ("# my data\n1 1.5\n2 -2.25\n3 1200.5\n", BARE),
    "cells that start with a hash": (
        "colour,n\n#ff0000,1\n#00ff00,2\n",
        {"colour": ["#ff0000", "#00ff00"], "n": [1, 2]},
    ),
    "column numbers": ("1,2\nx,y\n" + ROWS, XY),
    "group names": ("Data,\nx,y\n" + ROWS, XY),
    "a row of units": ("x,y\ns,m/s\n" + ROWS, XY),
    "a row of units in brackets": ("x,y\n[-],(furlongs)\n" + ROWS, XY),
    "units in the names": ("t (s) v (m/s)\n1 2\n", {"t (s)": [1], "v (m/s)": [2]}),
    "empty rows and columns": (",,,,\n,x,,y,\n,1,,1.5,\n\n,,,,\n,2,,-2.25,\n  \n,3,,1200.5,\n,,,,\n", XY),
    "a separator after each row only": ("x,y\n1,1.5,\n2,-2.25,\n3,1200.5,\n", XY),
    "two files end to end": ("x,y\n1,1.5\nx,y\n2,-2.25\n3,1200.5\n", XY),
    "a note under the table": ("x,y\n" + ROWS + "\nSource: our own measurements\n", XY),
    "remarks on some rows": (
        "x,y,note\n1,2\n3,4,odd\n5,6\n",
        {"x": [1, 3, 5], "y": [2, 4, 6], "note": ["", "odd", ""]},
    ),
    "repeated names": ("a,a,a_2,a\n1,2,3,4\n", {"a": [1], "a_3": [2], "a_2": [3], "a_4": [4]}),
    "years as names": ("land,2019,2020\nA,1.5,2\nB,3,4\n", {"land": ["A", "B"], "2019": [1.5, 3], "2020": [2, 4]}),
    "doses as names": ("nm,0.1,0.5\n400,7,8\n410,9,6\n", {"nm": [400, 410], "0.1": [7, 9], "0.5": [8, 6]}),
    "years as data": ("2019,2020\n2001,2005\n", {"c1": [2019, 2001], "c2": [2020, 2005]}),
    "pandas' index": (",x\n0,5.5\n1,6.5\n", {"c1": [0, 1], "x": [5.5, 6.5]}),
    "no header and a text column": ("1,ab,2\n3,cd,4\n", {"c1": [1, 3], "c2": ["ab", "cd"], "c3": [2, 4]}),
    "no header and a missing first cell": ("NA,\n1,2\n", {"c1": ["nan", 1], "c2": ["nan", 2]}),
    "missing cells": (
        "a,b\n1,\n2,NA\n3,n/a\n4,null\n5,-\n6,?\n7,***\n8,9\n",
        {"a": list(range(1, 9)), "b": ["nan"] * 7 + [9]},
    ),
    "a word among numbers": ("a,b\n1,2\n3,oops\n5,6\n", {"a": [1, 3, 5], "b": ["2", "oops", "6"]}),
    "a word in the first row": (
        "who,n\nAda,absent\nBo,3\nCy,4\n",
        {"who": ["Ada", "Bo", "Cy"], "n": ["absent", "3", "4"]},
    ),
    "dates": ("a,b,n\n2024-01-31 10:00,31.01.2024,1\n", {"a": ["2024-01-31 10:00"], "b": ["31.01.2024"], "n": [1]}),
    "only text": ("a,b\nx y,z\nu v,w\n", {"a": ["x y", "u v"], "b": ["z", "w"]}),
    "one column of names": ("who\nAda Byron\nBo Diddley\n", {"who": ["Ada Byron", "Bo Diddley"]}),
    "one column with decimal commas": ("m\n1,5\n2,25\n", {"m": [1.5, 2.25]}, 'decimal = ","'),
    "quotes and line breaks": (
        't,n\n"a,""b""\nc",1\n5" nail,2\n"Big" Jo,3\n',
        {"t": ['a,"b"\nc', '5" nail', '"Big" Jo'], "n": [1, 2, 3]},
    ),
    "quoted names between spaces": ('"my x" "y"\n1 2\n', {"my x": [1], "y": [2]}),
    "an accent of its own": ("t,n\nZoe\u0308,1\n", {"t": ["Zoë"], "n": [1]}),
    "names of several words": ("Time (s)  Sample name\n1  a\n3  b\n", {"Time (s)": [1, 3], "Sample name": ["a", "b"]}),
    "R's row names": ('"x" "y"\n"a" 5 6\n"b" 7 8\n', {"c1": ["a", "b"], "x": [5, 7], "y": [6, 8]}),
    "MATLAB's comments": ("% some words\n% more\n1 1.5\n2 -2.25\n3 1200.5\n", BARE),
    "a comment after a row": ("x y\n1 1.5\n2 -2.25 # an odd one\n3 1200.5\n", XY),
    "a header alone": ("x,y\n", {"x": [], "y": []}),
    "Windows-1252": ("größe\n1\n".encode("cp1252"), {"größe": [1]}, 'encoding = "windows-1252"'),
    "UTF-16": (("x,y\n" + ROWS).encode("utf-16"), XY, 'encoding = "utf-16"'),
    "skip": ("Results, March\nx,y\n" + ROWS, XY, "skip = 1"),
    "two header rows": ("x,y\nfirst,second\n" + ROWS, XY, "header = 2"),
    "numbers as names": ("7,5\n1,2\n", {"7": [1], "5": [2]}, "header = true"),
    "words as data": ("a,b\nc,d\n", {"c1": ["a", "c"], "c2": ["b", "d"]}, "header = false"),
    "another separator": ("x:y\n1:2\n", {"x": [1], "y": [2]}, 'sep = ":"'),
}

REFUSED = {
    "thousands or decimals": ('x,y\n1,"1,250"\n2,"3,500"\n', r"`1,250` on line 2(.|\n)*decimal ="),
    "thousands or decimals, with semicolons": ("x;y\n1;1.250\n", r"`1.250` on line 2(.|\n)*decimal ="),
    "one column or two": ("m\n1,5\n2,25\n", r"one number or 2(.|\n)*decimal"),
    "decimal commas without quotes": ("x,y\n1,1,5\n2,2,5\n", r"2 names.*3 cells"),
    "two headers": ("Results, March\nx,y\n" + ROWS, r"line 1 and line 2(.|\n)*skip = 1"),
    "header or data": ("1,oops,3\n4,5,6\n7,8,9\n", r"header = true"),
    "years or amounts": ("2000,2100\n1500,1700\n1400,1300\n", r"header = true"),
    "a short first row": ("a,1\nb,2,3\nc,4,5\n", r"line 1 has 2 cells"),
    "two tables": ("a;b\n1;2\n\nc;d;e\n1;2;3\n4;5;6\n", r"line \d"),
    "a long row": ("x,y\n1,2\n3,4,5\n6,7\n", r"line 3 has 3 cells"),
    "a short row": ("x,y,z\n1,2,3\n4,5\n6,7,8\n", r"line 3 has 2 cells"),
    "a file cut short": ("x,y\n1,2\n3,4\n5", r"line 4 has 1 cell"),
    "an open quote": ('t,n\na,1\n"b,2\nc,3\n', r"quote on line 3"),
    "an open quote before a closed one": ('t,n\n"b,2\n"c",3\n', r"quote on line 2"),
    "not UTF-8": (b"t,n\n" + b"a,1\n" * 50000 + b"\xe9,2\n", r'line 50002(.|\n)*encoding = "'),
    "empty": ("", r"empty"),
}


class Files(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def run_nabla(self, code, *options, **more):
        command = [os.environ["NABLA"], "--json", *options, "-e", code]
        return subprocess.run(
            command, cwd=self.folder, capture_output=True, text=True, timeout=100, check=False, **more
        )

    def value(self, code, *options, **more):
        done = self.run_nabla(code, *options, **more)
        self.assertEqual(done.returncode, 0, done.stderr)
        return json.loads(done.stdout.splitlines()[-1]) if done.stdout else None

    def write(self, content, name="d.csv"):
        (self.folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())

    def test_files_that_read(self):
        for name, (content, table, *options) in READ.items():
            with self.subTest(name):
                self.write(content)
                arguments = ", ".join(['"d.csv"', *options])
                self.assertEqual(self.value(f"load({arguments})"), table)

    def test_files_that_are_refused(self):
        for name, (content, message) in REFUSED.items():
            with self.subTest(name):
                self.write(content)
                done = self.run_nabla('load("d.csv")')
                self.assertEqual(done.returncode, 1, done.stdout)
                self.assertRegex(done.stderr, message)

    def test_notes_and_totals_are_pointed_out(self):
        for ending, message in ("Source: us\n", "left out, from line 4"), ("Total,3\n", "`Total`"):
            self.write("who,n\na,1\nb,2\n" + ending)
            self.assertIn(message, self.run_nabla('load("d.csv")').stderr)

    def test_numbers_above_the_table_are_pointed_out(self):
        self.write("a,1,2\n\nwho,x,y,z\nb,3,4,5\nc,6,7,8\n")
        self.assertIn("line 1 holds numbers", self.run_nabla('load("d.csv")').stderr)

    def test_a_pipe(self):
        self.assertEqual(self.value('load("/dev/stdin")', input="x,y\n" + ROWS), XY)

    def test_late_rows_overturn_the_first_guess(self):
        self.write("a;b;c\n" + "1;2;1.250\n" * 200000 + "2,5;oops;1\n")
        found = self.value('d = load("d.csv"); (n = len(d), a = sum(d.a), b = d.b[end], first = d.b[1], c = d.c[1])')
        self.assertEqual(found, {"n": 200001, "a": 200002.5, "b": "oops", "first": "2", "c": 1250})

    def test_many_chunks_with_gaps_and_line_breaks(self):
        for cell in "word", '"1,2\n3,4\n5,6"':
            self.write("t,i\n" + "".join(f"{cell},{i}\r\n" + "\n# note\n" * (i % 7 == 0) for i in range(1, 150001)))
            for threads in "1", "2":
                code = 'd = load("d.csv"); [sum(d.i == 1..150000), len(unique(d.t))]'
                self.assertEqual(self.value(code, "--threads", threads), [150000, 1])

    def test_damaged_files_never_crash(self):
        generator = random.Random(1)
        self.value('save([[1, 2], [3, 4]], "d.npy"); save((a = zeros(0, 2), t = ["inf"], l = [[1], [2, 3]]), "d.json")')
        samples = [("d.csv", case[0].encode()) for case in READ.values() if isinstance(case[0], str)]
        samples += [(name, (self.folder / name).read_bytes()) for name in ("d.npy", "d.json")] * 20
        for name, sample in samples:
            content = bytearray(sample)
            for _ in range(2):
                place = generator.randrange(len(content) + 1)
                content[place : place + generator.randrange(4)] = [generator.choice(b'",;\t\n\r #09.-\0\xff')]
            self.write(bytes(content), name)
            done = self.run_nabla(f'load("{name}")')
            self.assertIn(done.returncode, (0, 1), content)
            self.assertNotIn("Sanitizer", done.stderr, content)

    def test_text_comes_back_unchanged(self):
        texts = [
            "=1+1",
            "+x",
            "-y",
            "@z",
            "'=q",
            "'tis",
            "a,b",
            'say "hi"',
            "two\nlines",
            " pad ",
            "",
            "NA",
            "#c",
            "007",
            "a;b",
            "Zoe\u0308",
        ]
        tables = [
            {"t": texts},
            {"t": texts, "=n": list(range(len(texts)))},
            {"id": ["007", "1e3"], "10": [1, 2]},
            {"1": [5], "2": [6]},
        ]
        for table in tables:
            self.write(json.dumps(table), "in.json")
            for name in "d.csv", "d.tsv", "d.json":
                with self.subTest(name, columns=list(table)):
                    self.assertEqual(self.value(f'save(load("in.json"), "{name}"); load("{name}")'), table)

    def test_no_cell_is_a_formula(self):
        self.value('save((t = ["=1+1", "+1+1", "-1+1", "@A1", "\\t=1", " =1"], n = -(1..6)), "d.csv")')
        frame = pandas.read_csv(self.folder / "d.csv")
        self.assertEqual({cell[0] for cell in frame.t}, {"'"})
        self.assertEqual(list(frame.n), [-1, -2, -3, -4, -5, -6])

    def test_numbers_keep_every_bit(self):
        numbers = numpy.random.default_rng(1).integers(0, 2**64, 3000, dtype="u8").view("f8")
        numbers = numpy.append(numbers[~numpy.isnan(numbers)], [0.1, -0.0, 5e-324, 1e15, 1e22, numpy.inf, -numpy.inf])
        numpy.save(self.folder / "in.npy", numbers)
        for name in "d.csv", "d.tsv", "d.json":
            self.value(f'save((x = load("in.npy")), "{name}"); save(load("{name}").x, "out.npy")')
            self.assertEqual(numpy.load(self.folder / "out.npy").tobytes(), numbers.tobytes(), name)
        self.assertEqual(numpy.loadtxt(self.folder / "d.csv", skiprows=1).tobytes(), numbers.tobytes())

    def test_numpy_both_ways(self):
        block = numpy.arange(24).reshape(2, 3, 4) - 5
        arrays = [block.astype(kind) for kind in ("f8", ">f8", "f4", "f2", "i1", ">i2", "i4", "i8", "u1", "?")]
        for array in [*arrays, numpy.asfortranarray(block), numpy.array(2.5), numpy.zeros((0, 3))]:
            numpy.save(self.folder / "in.npy", array)
            self.value('save(load("in.npy"), "out.npy")')
            back = numpy.load(self.folder / "out.npy")
            self.assertEqual((back.shape, back.tolist()), (array.shape, array.tolist()))
        numpy.save(self.folder / "in.npy", block * 1j)
        self.assertIn("real numbers", self.run_nabla('load("in.npy")').stderr)
        self.write((self.folder / "out.npy").read_bytes().replace(b"(0,", b"(9,"), "in.npy")
        self.assertIn("cut short", self.run_nabla('load("in.npy")').stderr)

    def test_pandas_both_ways(self):
        frame = pandas.DataFrame({"who": ["Ada, Lady", "Bo"], "mass (kg)": [1.5, None], "n": [1, 2]})
        writers = {
            "a.csv": lambda path: frame.to_csv(path, index=False),
            "b.csv": lambda path: frame.to_csv(path, index=False, sep=";", decimal=","),
            "a.json": frame.to_json,
            "b.json": lambda path: frame.to_json(path, orient="records"),
        }
        for name, write in writers.items():
            write(self.folder / name)
            self.value(f'd = load("{name}"); save(d, "out.csv"); save(d, "out.tsv"); save(d, "out.json")')
            for back in (
                pandas.read_csv(self.folder / "out.csv"),
                pandas.read_csv(self.folder / "out.tsv", sep="\t"),
                pandas.read_json(self.folder / "out.json").drop(columns="nabla_format"),
            ):
                pandas.testing.assert_frame_equal(back, frame)

    def test_a_failed_save_leaves_the_old_file(self):
        self.write("old\n")
        for code, limit in ('save((a = [1], b = [1, 2]), "d.csv")', "unlimited"), ('save(1..100000, "d.csv")', "8"):
            shell = f'trap "" XFSZ; ulimit -f {limit}; exec "$NABLA" -e "$0"'
            done = subprocess.run(["sh", "-c", shell, code], cwd=self.folder, capture_output=True, check=False)
            self.assertEqual(done.returncode, 1)
            self.assertEqual({path.name: path.read_text() for path in self.folder.iterdir()}, {"d.csv": "old\n"})

    def test_save_keeps_links_and_permissions(self):
        self.write("old\n")
        (self.folder / "d.csv").chmod(0o600)
        (self.folder / "link.csv").symlink_to("d.csv")
        self.value('save([1], "link.csv")')
        self.assertEqual((self.folder / "d.csv").read_text(), "1\n")
        self.assertEqual((self.folder / "d.csv").stat().st_mode & 0o777, 0o600)
