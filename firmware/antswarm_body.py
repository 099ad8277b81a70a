"""What `Robot` asks of a body. Like the drivers' interfaces, this is never on a robot."""

from typing import Protocol

from antswarm_trial import Trial


class Body(Protocol):
    """How a robot moves and senses, built from its drivers."""

    name: str
    unasked_bytes: int  # how much the robot may write after the host has last spoken

    def start(self, trial: Trial) -> None: ...

    def poll(self, trial: Trial | None, elapsed_ms: int) -> bool:
        """Called on every pass of the loop, with the running trial if any. True if it ended a round."""

    def stop(self) -> None: ...
