"""What `make install`, `make deb` and `make dist` give works away from the checkout."""

import json
import os
import re
import subprocess
import tarfile
import tempfile
import unittest
from pathlib import Path
from unittest import mock

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["NABLA"]).parent

SESSION = """
minimize x^2 + 2*x with gd(0.1) from 10
fit y ~ a*t + b over "line.csv"
plot sin(u) for u in -3..3 to "wave.png"
"""


def output(*command, cwd=ROOT):
    child = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    if child.returncode:
        raise AssertionError(f"{command} exited with {child.returncode}:\n{child.stdout}{child.stderr}")
    return child.stdout


def make(*arguments):
    return output("make", "-s", f"BUILD={os.path.relpath(BUILD, ROOT)}", *arguments)


def newest(pattern):
    return max(BUILD.glob(pattern), key=os.path.getmtime)


@unittest.skipIf(os.environ.get("SANITIZE"), "instrumented builds are not shipped")
class Package(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def assert_stands_alone(self, nabla):
        self.assertFalse(bytes(ROOT) + b"/" in nabla.read_bytes(), "the binary names the checkout")
        (self.folder / "line.csv").write_text("t,y\n0,1.1\n1,2.9\n2,4.9\n3,7.1\n")
        shown = output(nabla, "--json", "-e", SESSION, cwd=self.folder)
        least, fitted = (json.loads(line) for line in shown.splitlines()[:2])
        self.assertAlmostEqual(least["at"]["x"], -1, 5)
        self.assertAlmostEqual(fitted["at"]["a"], 2, 5)
        self.assertEqual((self.folder / "wave.png").read_bytes()[:4], b"\x89PNG")

    def test_install_and_uninstall(self):
        place = f"DESTDIR={self.folder}/a stage", "PREFIX=/opt/n"
        make("install", *place)
        prefix = self.folder / "a stage/opt/n"
        self.assertTrue((prefix / "share/man/man1/nabla.1").is_file())
        self.assert_stands_alone(prefix / "bin/nabla")
        make("uninstall", *place)
        self.assertEqual([path for path in prefix.rglob("*") if path.is_file()], [])

    def test_deb_depends_on_every_library_it_uses(self):
        make("deb")
        package, nabla = newest("nabla_*.deb"), self.folder / "usr/bin/nabla"
        output("dpkg-deb", "--extract", package, self.folder)
        self.assertEqual(output("patchelf", "--print-rpath", nabla).strip(), "")
        fields = output("dpkg-deb", "--show", "--showformat=${Depends}, ${Suggests}", package)
        named = {entry.split()[0] for entry in fields.split(",")}
        # Linked or loaded on first use, a library has its name in the binary.
        libraries = set(re.findall(r"lib[\w.+-]+\.so\.\d+", nabla.read_text("latin-1")))
        self.assertLessEqual({"libc.so.6", "libopenblas.so.0"}, libraries)
        for library in libraries:
            owners = re.findall(r"^[^:]+", output("dpkg-query", "--search", f"*/{library}"), re.M)
            self.assertTrue(named & {owner.removesuffix("-pthread") for owner in owners}, f"{library} of {owners}")
        debian = "/usr/lib/" + output("dpkg-architecture", "-qDEB_HOST_MULTIARCH").strip()
        with mock.patch.dict(os.environ, LD_LIBRARY_PATH=debian, LD_BIND_NOW="1"):
            self.assert_stands_alone(nabla)

    @unittest.skipUnless((ROOT / ".git").exists(), "the archive is made from a clone")
    def test_dist_holds_the_source_alone(self):
        make("dist")
        with tarfile.open(newest("nabla-*.tar.gz")) as archive:
            names = {name.partition("/")[2] for name in archive.getnames()}
        self.assertFalse({"Makefile", "LICENSE", "grammar", "src/cli/main.c", "stdlib", "tests/tests.mk"} - names)
        self.assertNotIn("build", names)

    def test_plain_make_names_what_is_missing(self):
        for setting, message in ("BUILD_PACKAGES=bison no-such-dev", "packages: no-such-dev\n"), ("CC=false", "GCC 16"):
            with self.assertRaisesRegex(AssertionError, message):
                make(setting)
