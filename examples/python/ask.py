"""A small adapter. It reads pi's events in --mode json, so it has no turn to end."""

import json
import subprocess
import sys


def ask(prompt, pi="pi"):
    done = subprocess.run([pi, "--mode", "json", "-p"], input=prompt.encode(), capture_output=True)
    if done.returncode != 0:
        raise RuntimeError(f"pi exited {done.returncode}: {done.stderr.decode()}")
    last, running = None, False
    for line in done.stdout.split(b"\n"):  # on LF alone
        try:
            event = json.loads(line[line.index(b'{"'):])
        except ValueError:
            continue
        if event.get("type") in ("agent_start", "agent_end"):
            running = event["type"] == "agent_start"
        elif event.get("type") == "message_end" and event["message"]["role"] == "assistant":
            last = event["message"]
    if running:
        raise RuntimeError("pi ended in mid-turn")
    if last and last["stopReason"] == "error":
        raise RuntimeError(last["errorMessage"])
    return "".join(block.get("text", "") for block in last["content"]) if last else ""


if __name__ == "__main__":
    print(ask(sys.argv[1]))
