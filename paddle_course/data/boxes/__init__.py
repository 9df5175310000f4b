"""Pictures with boxes, in Pascal VOC, COCO or YOLO txt form. Start at `dataset.read_dataset`."""
