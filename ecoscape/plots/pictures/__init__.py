"""Figures that are images: diel plots, false colour and spectrograms."""
