"""Training of the network that classifies click candidates and predicts their priors."""
