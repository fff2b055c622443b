import subprocess
import tempfile
import unittest
from pathlib import Path

from ask import ask

FIXTURE = Path(__file__).resolve().parent.parent / "files.yaml"


class AskTest(unittest.TestCase):
    def fake_pi(self, fault):
        """Returns the path of a fake pi. pirig check fails the test on a mismatch or a fault that never fired."""
        directory = tempfile.TemporaryDirectory()
        journal = Path(directory.name, "journal")
        self.addCleanup(directory.cleanup)
        self.addCleanup(subprocess.check_call, ["pirig", "check", journal])
        shim = ["pirig", "shim", directory.name, "--fixture", FIXTURE, "--strict", "--journal", journal, "--fault", fault]
        return subprocess.check_output(shim, text=True).strip()

    def test_the_answer_after_an_overflow_is_returned(self):
        self.assertEqual(ask("list the files", self.fake_pi("overflow")), "There is one file.")

    def test_a_death_with_status_0_is_an_error(self):
        with self.assertRaisesRegex(RuntimeError, "mid-turn"):
            ask("list the files", self.fake_pi("crash:code=0"))
