"""The networks, on Ultralytics and PyTorch. Needs the `train` extra."""

import os

# Ultralytics reads these on import. Without them it sends analytics and installs packages.
os.environ["YOLO_OFFLINE"] = "1"
os.environ["YOLO_AUTOINSTALL"] = "0"
os.environ.setdefault("YOLO_VERBOSE", "0")
