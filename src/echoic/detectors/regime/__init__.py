"""Regime changes in a stream of sounds: Mann-Whitney tests, fed and checked so that alarms mean something."""
