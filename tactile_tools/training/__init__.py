"""`tactile train`: data in, a scored model file out."""
