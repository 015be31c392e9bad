"""The arrays that the kernel works on."""
