"""Training of the network that controls the noise estimate's update rate."""
