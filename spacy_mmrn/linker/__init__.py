"""Entity linking: mention detection and disambiguation as one shortest-path problem."""
