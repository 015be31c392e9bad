"""One spelling for each team, player and runner of an event, whichever book or file names them."""
