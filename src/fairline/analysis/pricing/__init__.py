"""The fair price of any bet, quoted or not, from the stored posteriors."""
