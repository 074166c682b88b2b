"""All that speaks to MLflow. Importing it is slow, so the modules here do that on first use."""
