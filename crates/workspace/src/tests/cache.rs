//! Versions share their files, and the cache counts each file once.

use crate::{Source, Text, VersionCache};

const MIB: usize = 1024 * 1024;

/// How many of 25 versions stay, when each rewrites `changed` of seven pages of a mebibyte.
fn kept(changed: usize, letter: &str) -> usize {
    let page = |name: String| Text::from(name + &letter.repeat(MIB));
    let mut source: Source = (0..7).map(|n| (format!("kb/help/{n}.md"), page(n.to_string()))).collect();
    let cache = VersionCache::default();
    for edit in 0..25 {
        source.files.values_mut().take(changed).zip(0..).for_each(|(text, n)| *text = page(format!("{edit} {n}")));
        cache.get_or_insert(&edit.to_string(), &source, || ());
    }
    assert_eq!(cache.get("24"), Some(()));
    (0..25).filter_map(|edit| cache.get(&edit.to_string())).count()
}

#[test]
fn the_cache_keeps_as_many_versions_as_its_bytes_allow() {
    assert_eq!([kept(0, "a"), kept(1, "b"), kept(7, "c")], [25, 17, 4]);
}

#[test]
fn equal_texts_are_held_once_and_only_while_they_are_used() {
    let (one, other) = (Text::from("A page that two versions have."), Text::from("A page that two versions have."));
    assert_eq!(one.as_ptr(), other.as_ptr());
    let digest = one.digest().to_owned();
    drop(one);
    assert_eq!(Text::loaded(&digest), Some(other.clone()));
    drop(other);
    assert_eq!(Text::loaded(&digest), None);
}
