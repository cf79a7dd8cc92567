"""Registers the component. Every pipeline imports this module, so it stays light."""
