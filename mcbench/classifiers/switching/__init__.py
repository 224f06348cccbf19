"""`switching`: the posterior of a model with states, localisation error, blur, gaps and track loss."""
