"""How far a measured state can be believed. Plain classes, for the node and the log reader."""
