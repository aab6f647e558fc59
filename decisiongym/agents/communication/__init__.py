"""ACR-PPO, and the fixed policies of the sensors and the platoon."""
