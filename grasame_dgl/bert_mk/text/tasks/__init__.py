"""The models, featurizers, decoders and metrics of the text tasks."""
