"""What a team's own log says about its site."""
