"""Predict where a mobile robot is now from odometry that arrives late."""
