"""What the agent asks other programs about GPUs: their health, and under WSL their indices."""
