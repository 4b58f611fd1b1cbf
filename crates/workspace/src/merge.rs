//! Joining two people's changes to one file.

/// `None` if both changed the same lines, or lines that touch, in different ways.
pub fn merge(base: &str, ours: &str, theirs: &str) -> Option<String> {
    match () {
        _ if ours == base => Some(theirs.into()),
        _ if theirs == base || theirs == ours => Some(ours.into()),
        _ => diffy::merge(base, ours, theirs).ok(),
    }
}
