"""The device plugin resources, and the objects that each one stands for."""
