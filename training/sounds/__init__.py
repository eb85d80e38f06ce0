"""Signal generators and augmentations for training mixtures."""
