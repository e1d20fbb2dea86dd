"""What a robot is: links, joints, the tree that they form, and the files that describe them."""
