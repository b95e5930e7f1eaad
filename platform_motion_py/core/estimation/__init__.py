"""One track with its models and its ledger: the odometry's, and a localiser's."""
