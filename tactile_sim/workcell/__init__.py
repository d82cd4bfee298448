"""An arm, a gripper with gels, a wrist sensor and a camera, in MuJoCo."""
