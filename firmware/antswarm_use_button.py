"""Optional: each press of the button toggles one property."""

from antswarm_beacon import BEACON_PROPERTIES
from antswarm_record import BUTTON
from antswarm_trial import Trial


def use_button(trial: Trial) -> None:
    index = trial.record[BUTTON] - 1
    was_down = [True]  # the press that started the trial is not one

    def toggle() -> None:
        down = trial.panel.pressed()
        if down and not was_down[0]:
            trial.carry(trial.beacon[BEACON_PROPERTIES] ^ 1 << index)
        was_down[0] = down

    if index >= 0:
        trial.on_poll.append(toggle)
