"""The fastest peer: an ONNX export in OpenVINO. It needs `pip install openvino nncf`."""

import sys
from pathlib import Path

sys.modules["openvino_telemetry"] = None  # Both libraries then fall back on stubs that report to nobody.

import nncf  # noqa: E402
import openvino  # noqa: E402


def load(export: Path) -> dict[str, openvino.CompiledModel]:
    """Its defaults compute in bfloat16 where the CPU has it, and quantise activations where weights are int8."""
    core = openvino.Core()
    return {
        "OpenVINO, defaults": core.compile_model(export, "CPU"),
        "OpenVINO, int8 weights": core.compile_model(nncf.compress_weights(core.read_model(export)), "CPU"),
    }
