//! Decides, commits and runs what conversations need.
