"""What only a guest does: call the host, follow its decisions, and send it inputs."""
