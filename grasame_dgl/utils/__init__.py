"""File, hub, streaming and configuration utilities that know no model or task."""
