"""Nodes, parameters and messages: the only package that imports rclpy."""
