#!/usr/bin/env python3
"""Writes the small manifest that each decoder decodes at its start. Usage: warm_up.py OUT_FILE"""

from __future__ import annotations

import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np

from metadata_workloads import many_files


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        many_files("warm-up", root, np.random.default_rng(1), files=32, days=1, manifests=1)
        shutil.copyfile(next(root.glob("metadata/*-m0.avro")), sys.argv[1])


if __name__ == "__main__":
    main()
