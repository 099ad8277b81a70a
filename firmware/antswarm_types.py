"""Names for annotations. Never on a robot: the bundler drops `if TYPE_CHECKING` blocks."""

from collections.abc import Callable, MutableSequence

Column = list[int]
NewColumn = Callable[[str], Column]
Record = MutableSequence[int]
