"""Pretrained networks that classify and yolo use as a source of features."""
