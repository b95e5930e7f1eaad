"""Brings a localiser's late pose up to the present, along the odometry's trajectory."""
