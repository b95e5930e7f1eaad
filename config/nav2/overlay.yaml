# All that Nav2 needs for a predicted frame beside the base. These are Nav2's parameters, not this
# node's: copy them into your Nav2 file, or load this file after it. docs/nav2.md gives the reasons.
#
# Start the node with publish_tf:=true predicted_frame:=base_link_predicted.
# AMCL, the global costmap and the collision monitor stay on the real frame.

controller_server:
  ros__parameters:
    odom_topic: predicted/odom  # the controller's twist

local_costmap:
  local_costmap:
    ros__parameters:
      robot_base_frame: base_link_predicted  # the controller's pose
      transform_tolerance: 1.0  # or scans are dropped while they wait for the late odometry

collision_monitor:
  ros__parameters:
    # The late odometry never reaches now, so the correction would stop the robot for good. Without
    # it the monitor no longer notices dead odometry. The heartbeat does, and a dead node too.
    base_shift_correction: false
    observation_sources: [scan, platform_motion]  # keep any others of yours in this list
    platform_motion:
      type: scan
      topic: predicted/heartbeat
      source_timeout: 0.25
      enabled: true
    FootprintApproach:  # the polygon's name in Nav2's own file
      footprint_topic: global_costmap/published_footprint

# Like that polygon, these look their base frame up at the stamp of the local costmap's footprint.
# That is now the prediction's stamp, which the real frame has not reached yet.

behavior_server:
  ros__parameters:
    robot_base_frame: base_link_predicted

docking_server:
  ros__parameters:
    controller:
      footprint_topic: global_costmap/published_footprint
