"""What a compiled loop stands on: random streams, rewards, arms, and the compiler."""
