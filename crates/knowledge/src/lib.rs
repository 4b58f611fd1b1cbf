//! Search over a workspace's knowledge.
