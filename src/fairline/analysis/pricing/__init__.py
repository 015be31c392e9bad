"""`fairline price`: a bet as the user names it, and what it is worth."""
