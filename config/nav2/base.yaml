# Nav2's parameters for when this node publishes the base's transform. Copy them into your Nav2
# file, or load this file after it. See docs/nav2.md.
#
# Switch the driver's own transform off, and start the node with publish_base_tf:=true.

controller_server:
  ros__parameters:
    odom_topic: predicted/odom  # the controller's twist

velocity_smoother:
  ros__parameters:
    odom_topic: predicted/odom  # read only with feedback: CLOSED_LOOP
