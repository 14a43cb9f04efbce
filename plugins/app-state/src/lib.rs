//! Rolls the health of components up into their Application.
