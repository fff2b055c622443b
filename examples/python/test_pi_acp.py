"""Tests the npm package pi-acp, unchanged, with breakpoints instead of sleeps. pirig and pi-acp must be on PATH."""

import json
import os
import socket
import subprocess
import tempfile
import unittest
from pathlib import Path

from control import PiProcess

FIXTURE = Path(__file__).resolve().parent.parent / "edit.yaml"


class PiAcpTest(unittest.TestCase):
    def setUp(self):
        """Starts pi-acp, and returns once pi is paused in the edit tool and pi-acp has reported that call."""
        directory = Path(self.enterContext(tempfile.TemporaryDirectory()))  # only its owner can access it
        self.file = directory / "greeting.txt"
        self.file.write_text("Helo, world\n")
        self.listener = self.enterContext(socket.socket(socket.AF_UNIX))
        self.listener.bind(str(directory / "control"))
        self.listener.listen()
        self.listener.settimeout(60)

        shim = directory / "bin"
        flags = ["--fixture", FIXTURE, "--control", directory / "control", "--apply-edits"]
        subprocess.run(["pirig", "shim", shim, *flags], check=True, stdout=subprocess.DEVNULL)
        # pi-acp keeps files in the home directory, and runs npm to look for a newer pi.
        (shim / "npm").write_text("#!/bin/sh\nexit 1\n")
        (shim / "npm").chmod(0o700)
        env = {"PATH": f"{shim}{os.pathsep}{os.environ['PATH']}", "HOME": directory, "PI_CODING_AGENT_DIR": directory / "agent"}
        self.agent = self.enterContext(
            subprocess.Popen(["pi-acp"], env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8")
        )
        self.addCleanup(self.agent.kill)
        self.messages = []

        self.send_to_agent("initialize", "init", protocolVersion=1, clientCapabilities={})
        self.session = {"cwd": str(directory), "mcpServers": []}
        self.send_to_agent("session/new", "new", **self.session)
        self.pi = self.accept_pi()
        self.session_id = self.wait_for_result("new")["sessionId"]
        # pi-acp sends more queries after its response, and dies of EPIPE if pi has crashed by then.
        self.wait_for_update("sessionUpdate", "available_commands_update")
        self.send_to_agent("session/prompt", "prompt", sessionId=self.session_id, prompt=[{"type": "text", "text": "fix the greeting"}])
        self.pi.wait_for_event("breakpoint", "editing")
        self.wait_for_update("status", "in_progress")

    def accept_pi(self):
        pi = PiProcess(self.listener.accept()[0])
        self.addCleanup(pi.stream.close)
        pi.send_request("ready")
        return pi

    def send_to_agent(self, method, request_id=None, **params):
        message = {"jsonrpc": "2.0", "method": method, "params": params} | ({"id": request_id} if request_id else {})
        print(json.dumps(message), file=self.agent.stdin, flush=True)

    def wait_for_message(self, matches):
        while not any(map(matches, self.messages)):
            self.messages.append(json.loads(self.agent.stdout.readline()))
        return next(filter(matches, self.messages))

    def wait_for_result(self, request_id):
        return self.wait_for_message(lambda message: message.get("id") == request_id)["result"]

    def wait_for_update(self, field, value):
        message = self.wait_for_message(lambda message: message.get("params", {}).get("update", {}).get(field) == value)
        return message["params"]["update"]

    def test_cancel_in_mid_tool_aborts_pi(self):
        self.send_to_agent("session/cancel", sessionId=self.session_id)
        self.pi.wait_for_event("command", "abort")
        self.assertEqual(self.wait_for_result("prompt")["stopReason"], "cancelled")
        self.assertEqual(self.file.read_text(), "Helo, world\n")

    def test_a_session_survives_a_crash_at_a_breakpoint(self):
        # pi-acp 0.0.34 never responds to the prompt during which pi crashed, but it can load the session again.
        self.pi.send_request("inject_fault", fault="crash:code=7")
        self.assertEqual(self.pi.wait_for_event("exit")["code"], 7)
        self.send_to_agent("session/load", "load", sessionId=self.session_id, **self.session)
        self.assertIn("--session", self.accept_pi().start["argv"])
        self.assertEqual(self.wait_for_update("sessionUpdate", "user_message_chunk")["content"]["text"], "fix the greeting")

    def test_an_edit_is_reported_as_a_diff(self):
        self.pi.send_request("resume", name="editing")
        [diff] = self.wait_for_update("status", "completed")["content"]
        self.assertEqual((diff["type"], diff["oldText"], diff["newText"]), ("diff", "Helo, world\n", "Hello, world\n"))
        self.assertEqual(self.wait_for_result("prompt")["stopReason"], "end_turn")
