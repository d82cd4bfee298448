"""The one node between every policy and the robot."""
