"""Ultralytics' nano model from scratch on bccd.yaml, at a size and for a number of seconds.

It is offline, with its telemetry off, and fits its own learning-rate schedule to the time.
"""

import json
import os
import sys
from pathlib import Path

settings_folder = Path("ultralytics-settings/Ultralytics").resolve()
settings_folder.mkdir(parents=True, exist_ok=True)
(settings_folder / "Arial.ttf").touch()  # or it would download one; nothing is drawn
os.environ.update(
    YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false", OMP_NUM_THREADS=str(os.cpu_count())
)
os.environ["YOLO_CONFIG_DIR"] = str(settings_folder.parent)

import torch  # noqa: E402
from ultralytics import YOLO, settings  # noqa: E402

settings.update(sync=False)
model = YOLO("yolov8n.yaml")
model.add_callback("on_train_start", lambda _: torch.set_num_threads(os.cpu_count()))
metrics = model.train(
    data="bccd.yaml",
    imgsz=int(sys.argv[1]),
    time=float(sys.argv[2]) / 3600,
    batch=8,
    nbs=8,  # a step for each batch: by default it would add up 64 pictures, and learn more slowly
    cache="ram",
    device="cpu",
    pretrained=False,
    amp=False,
    val=False,
    plots=False,
)
scores = {"map50": metrics.box.map50, "map50_95": metrics.box.map}
print(json.dumps(scores | {"epochs": model.trainer.epoch + 1}))
