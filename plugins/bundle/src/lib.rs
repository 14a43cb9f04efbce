//! Installs applications in waves, and prunes them.
