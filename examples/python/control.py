"""A client for pirig's control protocol (docs/control.md) that uses only the standard library."""

import json
import socket


class PiProcess:
    """The connection to one pi process."""

    def __init__(self, connection: socket.socket) -> None:
        connection.settimeout(60)
        with connection:  # the stream keeps it open
            self.stream = connection.makefile("rw", encoding="utf-8", newline="\n")
        self.pending_events: list[dict[str, object]] = []
        self.start = self.wait_for_event("start")

    def wait_for_event(self, event_type: str, name: str | None = None) -> dict[str, object]:
        """Returns the first event of this type and name that no earlier call has returned."""
        while True:
            for index, event in enumerate(self.pending_events):
                if event["type"] == event_type and event.get("name") == name:
                    return self.pending_events.pop(index)
            line = self.stream.readline()
            if not line:
                raise EOFError(f"pi exited before the event {event_type} {name}; last events: {self.pending_events[-3:]}")
            self.pending_events.append(json.loads(line))

    def send_request(self, request_type: str, **fields: object) -> None:
        """Sends a request, and raises ValueError if pi rejects it."""
        print(json.dumps({"type": request_type, **fields}), file=self.stream, flush=True)
        response = self.wait_for_event("response")
        if not response["success"]:
            raise ValueError(response["error"])
