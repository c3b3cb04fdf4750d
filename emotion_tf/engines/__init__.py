"""Running a network: in Keras, or in int8 on the CPU."""
