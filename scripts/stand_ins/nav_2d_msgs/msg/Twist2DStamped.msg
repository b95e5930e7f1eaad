std_msgs/Header header
Twist2D velocity
