"""`foldwise serve`: predictions over HTTP, in the protocol of MLflow's scoring server."""
