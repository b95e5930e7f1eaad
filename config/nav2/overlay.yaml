# Nav2's parameters for a predicted frame beside the base. Copy them into your Nav2 file, or load
# this file after it. See docs/nav2.md.
#
# Start the node with publish_tf:=true predicted_frame:=base_link_predicted.
# AMCL, the global costmap and the collision monitor stay on the real frame.

controller_server:
  ros__parameters:
    odom_topic: predicted/odom  # the controller's twist

velocity_smoother:
  ros__parameters:
    odom_topic: predicted/odom  # read only with feedback: CLOSED_LOOP

local_costmap:
  local_costmap:
    ros__parameters:
      robot_base_frame: base_link_predicted  # the controller's pose
      transform_tolerance: 1.0  # or scans are dropped while they wait for the late odometry

global_costmap:
  global_costmap:
    ros__parameters:
      transform_tolerance: 1.0  # likewise, or the planner never sees a new obstacle

collision_monitor:
  ros__parameters:
    # The correction looks the real frame up at now, which late odometry never reaches. Without it
    # the monitor does not notice that odometry has stopped, so it watches the heartbeat.
    base_shift_correction: false
    observation_sources: [scan, platform_motion]  # keep any others of yours in this list
    platform_motion:
      type: scan
      topic: predicted/heartbeat
      source_timeout: 0.25  # 0.0 would disable the stop
      enabled: true
    FootprintApproach:  # the polygon's name in Nav2's own file
      # The local costmap's footprint has the prediction's stamp, which the real frame has not
      # reached. The global costmap's has the real frame's.
      footprint_topic: global_costmap/published_footprint

# These look their base frame up at the local footprint's stamp, and docking also at now.

behavior_server:
  ros__parameters:
    robot_base_frame: base_link_predicted

docking_server:
  ros__parameters:
    base_frame: base_link_predicted
