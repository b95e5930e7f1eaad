# Makes Nav2's controller use the prediction. These are Nav2's parameters, not this node's: copy
# them into your Nav2 file, or load this file after it. docs/nav2.md gives the reasons.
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

# The nodes below look their own base frame up at the stamp of the local costmap's footprint. That
# is now the prediction's stamp, which the real frame has not reached yet.

behavior_server:
  ros__parameters:
    robot_base_frame: base_link_predicted

collision_monitor:
  ros__parameters:
    FootprintApproach:  # the polygon's name in Nav2's own file
      footprint_topic: global_costmap/published_footprint

docking_server:
  ros__parameters:
    controller:
      footprint_topic: global_costmap/published_footprint
