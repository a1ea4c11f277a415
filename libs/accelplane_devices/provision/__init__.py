"""Brings a node's devices into the state that the families can offer.

Each family's `provision(run, ...)` compares before it writes and reads back afterwards, so it can
be run any number of times, and finishes what an interrupted run began.
"""
