"""What a frame is: fixed-point numbers, declared state and inputs, and the plain offline run."""
