"""What the arm is doing: one file for each mode, and `mode.py` for what they share."""
