"""BIC's Bayes factors set against the full ones."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from bayesmodels.labels import label_of_log
from bayesmodels.records import Bic, Floats

# A log Bayes factor closer to zero than this is rounding, and has no direction.
_TIE = 1e-9


@np.errstate(invalid="ignore", over="ignore")
def bic_check_table(
    bics: Mapping[str, Bic], reference: str, full: Floats, bic: Floats, unit: Floats
) -> pd.DataFrame:
    """One row for each hypothesis but the reference, from log Bayes factors over it."""
    applies = ~np.isnan(bic)
    unit = np.where(applies, unit, np.nan)
    labels, bic_labels = (np.array([label_of_log(x) for x in logs]) for logs in (full, bic))
    turned = (np.sign(full) * np.sign(bic) < 0) & (np.minimum(abs(full), abs(bic)) > _TIE)
    regraded = applies & (labels != bic_labels)
    gap = np.where(full == bic, 0.0, bic - full)
    notes = []
    for index, own in enumerate(bics.values()):
        if not applies[index]:
            notes.append(f"BIC does not apply: {own.reason or bics[reference].reason}")
        elif turned[index]:
            notes.append("BIC favours the other hypothesis")
        elif regraded[index]:
            notes.append(f"BIC calls the evidence {bic_labels[index]}, not {labels[index]}")
        else:
            notes.append("same verdict")
    columns = {
        "over": reference,
        "log_bf": full,
        "bic_log_bf": bic,
        "ratio": np.exp(gap),
        "log_ratio": gap,
        "label": labels,
        "bic_label": bic_labels,
        "label_changes": regraded,
        "direction_changes": turned,
        "unit_log_bf": unit,
        "prior_gap": unit - full,
        "approximation_gap": bic - unit,
        "note": notes,
    }
    return pd.DataFrame(columns, index=pd.Index(list(bics), name="hypothesis")).drop(reference)
