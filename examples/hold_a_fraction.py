"""Robots switch tasks until 30% of the swarm does the marked one, and hold that share.

    antswarm flash --hooks examples/hold_a_fraction.py
    antswarm trial run --marked 0.9 --log tasks.db

A robot's light is on while it does the marked task.
"""

from antswarm_density import fraction
from antswarm_insight import recent_counts
from antswarm_random import draw
from antswarm_trial import Trial

TARGET = 0.3
MEMORY = 60  # rounds; enough for a robot to meet ten others or so


def attach(trial: Trial) -> None:
    recent = recent_counts(trial, MEMORY)

    def consider_switching() -> None:
        marked = trial.has_property(0)
        if recent.encounters[0]:
            excess = fraction(recent.marked_encounters[0], recent.encounters[0]) - TARGET
            # The share of its own group that is surplus. It leaves slowly, as its estimate lags.
            surplus = excess / TARGET if marked else -excess / (1 - TARGET)
            if draw(trial.generator, 0) < 65536 * surplus / (4 * MEMORY):
                marked = not marked
        trial.set_property(0, marked)
        trial.panel.light(marked)

    trial.on_round.append(consider_switching)
