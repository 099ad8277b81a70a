"""The pygame window. Start at `api`, which loads pygame only when there is something to draw."""

import os

os.environ["PYGAME_HIDE_SUPPORT_PROMPT"] = "1"  # standard output is for results
os.environ["SDL_NO_SIGNAL_HANDLERS"] = "1"  # or SIGTERM would only close the window
