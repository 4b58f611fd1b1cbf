//! Where reading a stored version stops, so that a made-up export cannot exhaust the stack or the memory.
//!
//! These are not limits on what may be pushed. They stay above every limit that a release has had, and never go down.

use crate::limits::*;

pub(crate) const YAML_LEVELS: usize = 96;
pub(crate) const YAML_NODES: usize = 200_000;
pub(crate) const YAML_EXPANDED_BYTES: usize = 16 * 1024 * 1024;
pub(crate) const SCHEMA_LEVELS: usize = 48;
pub(crate) const SUBSCHEMAS: usize = 20_000;
pub(crate) const JSONPATH_GROUPS: usize = 10;
/// All that is built while `agent.links` is expanded.
pub(crate) const LINKS_BYTES: usize = 128 * 1024 * 1024;

const _: () = assert!(
    YAML_LEVELS > YAML_LEVELS_MAX
        && YAML_NODES > YAML_NODES_MAX
        && YAML_EXPANDED_BYTES > YAML_EXPANDED_BYTES_MAX
        && SCHEMA_LEVELS > YAML_LEVELS_MAX
        && SUBSCHEMAS > SUBSCHEMAS_MAX
        && JSONPATH_GROUPS > JSONPATH_GROUPS_MAX
        && LINKS_BYTES > LINK_URLS_MAX * URL_BYTES_MAX
);
