"""The signature of a radio command: CBC-MAC over Speck32/64, whose words suit small integers."""

from antswarm_beacon import SWARM_BYTES, number_at

KEY_END = 10  # the eight bytes after the swarm's are the secret
SPECK_ROUNDS = 22


def speck_round(block: "list[int]", round_key: int) -> None:
    x, y = block
    block[0] = x = ((x >> 7 | x << 9) + y & 0xFFFF) ^ round_key
    block[1] = (y << 2 | y >> 14) & 0xFFFF ^ x


def round_keys(key: bytes) -> "list[int]":
    words = [number_at(key, at, 2) for at in range(SWARM_BYTES, KEY_END, 2)]
    keys = [words.pop(0)]
    for count in range(SPECK_ROUNDS - 1):
        block = [words[count], keys[count]]
        speck_round(block, count)
        words.append(block[0])
        keys.append(block[1])
    return keys


def signature(keys: "list[int]", words: "list[bytes]") -> bytes:
    """Thirty bits, as a word. The length goes first, or CBC-MAC would let a message be extended."""
    text = b" ".join(words)
    text = bytes((len(text),)) + text + bytes(3)
    block = [0, 0]
    for at in range(0, len(text) - 3, 4):
        block[0] ^= number_at(text, at, 2)
        block[1] ^= number_at(text, at + 2, 2)
        for round_key in keys:
            speck_round(block, round_key)
    return b"%d" % (block[0] << 14 | block[1] >> 2)
