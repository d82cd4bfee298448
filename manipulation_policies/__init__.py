"""From observations to end-effector and gripper commands."""
