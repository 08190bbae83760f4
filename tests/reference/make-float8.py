"""Writes float8.json: ml_dtypes' value for each pattern, and its pattern for each midpoint and its float32 neighbours."""
import json
from pathlib import Path

import ml_dtypes
import numpy as np

reference = {"method": f"ml_dtypes {ml_dtypes.__version__}"}
for name in ["float8_e4m3fn", "float8_e5m2"]:
    dtype = getattr(ml_dtypes, name)
    values = np.arange(256, dtype=np.uint8).view(dtype).astype(np.float32)
    finite = values[:128][np.isfinite(values[:128])]
    steps = np.append(finite, 2 * finite[-1] - finite[-2])
    midpoints = ((steps[:-1] + steps[1:]) / 2).view(np.uint32)
    inputs = np.concatenate([np.stack([midpoints - 1, midpoints, midpoints + 1], 1).ravel(), np.uint32([1, 0x7F7FFFFF, 0x7F800000, 0x7FC00000])])
    reference[name] = {
        "values": [str(float(value)).replace("inf", "Infinity") for value in values],
        "inputs": inputs.tolist(),
        "patterns": inputs.view(np.float32).astype(dtype).view(np.uint8).tolist(),
    }
(Path(__file__).parent / "float8.json").write_text(json.dumps(reference, separators=(",", ":")))
