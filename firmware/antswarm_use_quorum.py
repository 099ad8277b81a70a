"""Optional: the quorum decision. The light stays on for "above", and blinks for "below"."""

from antswarm_quorum import ABOVE, Quorum
from antswarm_record import DECISION, DECISION_ROUND, DOUBT, LAST_ROUND, WEIGHTS
from antswarm_trial import Trial


def use_quorum(trial: Trial) -> None:
    record = trial.record
    quorum = Quorum(trial.column)
    quorum.drift, quorum.doubt = ([record[at]] * trial.property_count for at in (WEIGHTS, DOUBT))

    def show_decision() -> None:
        decision = quorum.decision[0]
        if decision:
            trial.panel.light(decision == ABOVE or (record[LAST_ROUND] - trial.round) % 2 == 0)  # ends dark
            record[DECISION] = decision
            record[DECISION_ROUND] = quorum.decision_round[0]

    if any(record[WEIGHTS : WEIGHTS + 3]):
        trial.quorum = quorum
        trial.on_round.append(show_decision)
