"""Replay, evaluation and calibration on recordings. None of it needs ROS."""
