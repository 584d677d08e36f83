"""The fast engine's parts: fused convolution stacks, CUDA graphs and the CPU allocator's settings."""
