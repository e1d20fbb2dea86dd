"""The only folder that imports rclpy: parameters, messages, the loop and the services."""
