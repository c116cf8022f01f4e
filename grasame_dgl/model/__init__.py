"""The GraSAME model: DGL layers as adapters in the encoder of T5, and its losses."""
