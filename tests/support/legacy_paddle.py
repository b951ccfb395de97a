"""Paddle, set to read and write ProgramDesc. It takes the flag only at import: import it here."""

import os

os.environ["FLAGS_enable_pir_api"] = "0"  # noqa: SIM112
os.environ["GLOG_minloglevel"] = "2"  # noqa: SIM112

import paddle
import paddle.inference

__all__ = ["paddle"]
