"""Optional: the quorum decision. The light stays on for "above", and blinks for "below"."""

from antswarm_quorum import ABOVE, Quorum, weigh
from antswarm_record import DECISION, DECISION_ROUND, LAST_ROUND, WEIGHTS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from antswarm_trial import Trial


def use_quorum(trial: "Trial") -> None:
    record = trial.record
    quorum = Quorum(trial.column)
    weights = record[WEIGHTS], record[WEIGHTS + 1], record[WEIGHTS + 2]

    def decide() -> None:
        weigh(quorum, trial.counts, 0, weights, trial.others, trial.marked_others[0])
        decision = quorum.decision[0]
        if decision:
            trial.panel.light(decision == ABOVE or (record[LAST_ROUND] - trial.round) % 2 == 0)  # ends dark
            if not record[DECISION]:
                record[DECISION] = decision
                record[DECISION_ROUND] = quorum.decision_round[0]
                for hook in trial.on_decision:
                    hook(decision == ABOVE)

    trial.on_round.append(decide)
