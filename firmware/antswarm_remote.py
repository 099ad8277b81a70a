"""Optional: obeys the same commands by radio as by cable, if they bear the swarm's signature."""

from antswarm_beacon import ANSWER, HEADER_BYTES, header
from antswarm_signature import round_keys, signature
from antswarm_wire import EVERYONE, HELLO, STOP

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from antswarm_robot import Robot


class Remote:
    def __init__(self, robot: "Robot", key: bytes) -> None:
        self.robot = robot
        body: "Any" = robot.body  # a RadioBody
        body.on_command = self.hear
        self.send = getattr(body.radio, "send_far", body.radio.send)
        self.addresses = b"%d" % robot.boot, b"%d" % EVERYONE
        self.header = header(ANSWER, key)
        self.keys = round_keys(key)
        self.roll_call = self.command_at_roll_call = 0

    def hear(self, packet: "bytes | bytearray") -> bool:
        """True if the command was meant for this robot."""
        robot = self.robot
        words = bytes(packet[HEADER_BYTES + 1 : -5]).split()  # the signature makes the slow CRC needless
        ours = len(words) > 5 and words[2] in self.addresses
        if ours and words.pop() == signature(self.keys, words):
            _, kind, boot, number, subject, *values = map(int, words)
            if boot != EVERYONE:
                self.answer(robot.obey(words))
            elif kind == STOP:
                robot.change_state(STOP, subject, values)
            elif kind == HELLO:
                if number != self.roll_call:
                    self.roll_call = number
                    self.command_at_roll_call = robot.last_command
                # Robots answer in groups, and those that the host has since spoken to keep quiet.
                if robot.last_command == self.command_at_roll_call and robot.boot % subject == values[0]:
                    self.answer(robot.hello(number))
        return ours

    def answer(self, line: bytes) -> None:
        self.send(self.header + line)
