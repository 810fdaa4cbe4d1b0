"""BIC's Bayes factors set against the full ones."""

import math

import numpy as np
import pandas as pd

from bayesmodels.core.scores import Scores
from bayesmodels.labels import label_of_log
from bayesmodels.reporting.findings import EvidenceRatio


def _note(ratio: EvidenceRatio, scores: Scores) -> str:
    if math.isnan(ratio.bic_log_bf):
        reason = scores.bics[ratio.name].reason or scores.bics[ratio.other].reason
        return f"BIC does not apply: {reason}"
    if ratio.bic_turns:
        return "BIC favours the other hypothesis"
    if ratio.bic_regrades:
        grades = label_of_log(ratio.bic_log_bf), label_of_log(ratio.log_bf)
        return "BIC calls the evidence {}, not {}".format(*grades)
    return "same verdict"


@np.errstate(invalid="ignore", over="ignore")
def bic_check_table(scores: Scores, reference: str) -> pd.DataFrame:
    """One row for each hypothesis but the reference."""
    position = scores.names.index(reference)
    full, bic = scores.log_bfs(reference), scores.bic_log_bfs(reference)
    unit = scores.models.unit_information_evidences()
    unit = np.where(np.isnan(bic), np.nan, unit - unit[position])
    numbers = full.tolist(), np.hypot(scores.errors, scores.errors[position]).tolist(), bic.tolist()
    rows = zip(scores.names, *numbers, strict=True)
    ratios = [EvidenceRatio(name, reference, *values) for name, *values in rows]
    gap = np.where(full == bic, 0.0, bic - full)
    columns = {
        "over": reference,
        "log_bf": full,
        "bic_log_bf": bic,
        "ratio": np.exp(gap),
        "log_ratio": gap,
        "label": list(map(label_of_log, full)),
        "bic_label": list(map(label_of_log, bic)),
        "label_changes": [ratio.bic_regrades for ratio in ratios],
        "direction_changes": [ratio.bic_turns for ratio in ratios],
        "unit_log_bf": unit,
        "prior_gap": unit - full,
        "approximation_gap": bic - unit,
        "note": [_note(ratio, scores) for ratio in ratios],
    }
    return pd.DataFrame(columns, index=pd.Index(scores.names, name="hypothesis")).drop(reference)
