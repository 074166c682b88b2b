"""Column encoders, one kind a file. `features.Encoder` joins their outputs into one matrix."""
