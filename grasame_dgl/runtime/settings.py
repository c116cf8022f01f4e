"""Hardware settings. This module does not import torch."""

from typing import Literal

from grasame_dgl.utils.config import StrictSettings


class HardwareSettings(StrictSettings):
    """The device and the floating-point precision."""

    device: Literal["auto", "cpu", "cuda"] = "auto"
    """`auto` selects a GPU if one is available."""
    precision: Literal["auto", "fp32", "bf16"] = "auto"
    """`auto` selects bf16 if the hardware supports it natively."""
