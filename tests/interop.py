"""Writes one file with the safetensors package and describes another, for interop.test.js."""
import json
import sys

import ml_dtypes
import numpy as np
from safetensors import deserialize, safe_open
from safetensors.numpy import save_file

DTYPES = [np.float16, ml_dtypes.bfloat16, np.float32, np.float64, np.int8, np.uint8, np.int16, np.uint16,
          np.int32, np.uint32, np.int64, np.uint64, np.bool_]


def write(path):
    values = np.arange(15).reshape(3, 5) * 1.5
    tensors = {np.dtype(dtype).name: values.astype(dtype) for dtype in DTYPES}
    tensors |= {"scalar": np.array(2.5, np.float16), "empty": np.zeros((0, 3), np.float32)}
    save_file(tensors, path, metadata={"author": "Python é"})


def describe(path):
    with open(path, "rb") as file:
        entries = {name: {"dtype": entry["dtype"], "shape": entry["shape"], "hex": bytes(entry["data"]).hex()}
                   for name, entry in deserialize(file.read())}
    with safe_open(path, "numpy") as file:
        print(json.dumps({"entries": entries, "metadata": file.metadata()}))


{"write": write, "describe": describe}[sys.argv[1]](sys.argv[2])
