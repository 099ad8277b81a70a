"""The label on each robot's sticker, by chip id."""

import msgspec

from antswarm_host.files import replacing
from antswarm_host.fleet.home import home
from antswarm_sim.errors import BadInput

FORMAT = 1
MAX_LABEL = 64


class _Stored(msgspec.Struct):
    format: int
    labels: dict[str, str]


def read_labels() -> dict[str, str]:
    """Chip id, in lower-case hexadecimal, to label. Show `labels.get(robot_id, robot_id)`."""
    path = home("labels.json")
    try:
        stored = msgspec.json.decode(path.read_text("utf-8-sig"), type=_Stored)
    except FileNotFoundError:
        return {}
    except ValueError as error:
        raise BadInput(f"{path} is damaged: {error}") from None
    if stored.format > FORMAT:
        raise BadInput(f"{path} was written by a newer antswarm; upgrade this one")
    return stored.labels


def set_label(robot_id: str, label: str) -> None:
    """Name a robot. An empty label forgets it."""
    robot_id, label = robot_id.strip().lower(), label.strip()
    if len(label) > MAX_LABEL or not label.isprintable():
        raise BadInput(f"a label is at most {MAX_LABEL} printable characters")
    labels = {other: name for other, name in read_labels().items() if other != robot_id}
    for other, name in labels.items():
        if name.casefold() == label.casefold():
            raise BadInput(f"{name} is already the label of robot {other}; rename that one first")
    if label:
        labels[robot_id] = label
    home().mkdir(parents=True, exist_ok=True)
    with replacing(home("labels.json")) as draft:
        draft.write_bytes(msgspec.json.format(msgspec.json.encode(_Stored(FORMAT, labels))))
