"""A spare board that passes the host's lines to the radio, and the robots' answers back.

The host signs, paces and repeats the commands. It gets the swarm key from this board's hello.
"""

from antswarm_beacon import ANSWER, COMMAND, HEADER_BYTES, header
from antswarm_record import IDLE
from antswarm_wire import ANYONE, HELLO, Lines, decode, encode, hexadecimal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from antswarm_hardware import Board, Radio


class Gateway:
    def __init__(self, board: "Board", radio: "Radio", key: bytes, about: str) -> None:
        self.board = board
        self.radio = radio
        self.send = getattr(radio, "send_far", radio.send)
        self.command = header(COMMAND, key)
        self.answer = header(ANSWER, key)
        self.lines = Lines()
        about_itself = (hexadecimal(board.chip_id), 0, IDLE, 0, "gateway", about, hexadecimal(key))
        self.hello = encode(HELLO, ANYONE, 0, about_itself)
        board.link.write(b"\n" + self.hello)

    def run(self) -> None:
        while True:
            if not self.poll():
                self.board.clock.sleep_ms(1)

    def poll(self) -> bool:
        """One packet a pass, so that the serial buffer never waits long. True if there was one."""
        link = self.board.link
        for line in self.lines.feed(link.read() or b""):
            words = decode(line)
            if words and len(words) > 2:
                if words[2] == b"%d" % ANYONE:
                    link.write(self.hello)
                else:
                    self.send(self.command + line[line.rfind(b"@") :])
        packet = self.radio.receive()
        if packet and packet[:HEADER_BYTES] == self.answer:
            link.write(b"%d" % self.radio.rssi + packet[HEADER_BYTES:])  # a line may have junk before it
        return packet is not None
