# twist_mux's parameters: block Nav2's commands while this node publishes no valid prediction.
# See docs/nav2.md. If you already run twist_mux, add only the lock to your own file.
#
# A lock sends no zero command, so the base must stop by itself when commands time out.

/**/twist_mux:
  ros__parameters:
    topics:
      navigation:
        topic: cmd_vel  # Nav2's output, behavior_server's included; the base reads cmd_vel_out
        timeout: 0.5
        priority: 10
    locks:
      platform_motion:
        topic: predicted/lock
        timeout: 0.25  # s of silence after which the lock engages
        priority: 50  # blocks lower priorities only, so a joystick at 100 can still drive
