"""The viewer: serves the bus's state and events to the command line. It writes nothing."""
