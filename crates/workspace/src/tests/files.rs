use std::fs;

use tempfile::TempDir;

use super::*;
use crate::limits::*;

const LISTING: &str = "workspace: shop\nagent:\n  instructions: |\n    Olá.\n    Help.\n  tools: [a, knowledge_lookup]\n  knowledge: help\n";
const TOOL: &str = "description: A.\nrequest: {base_url: $env.URL}\nrespond: {message: Done.}\n";

fn write(dir: &TempDir, path: &str, bytes: impl AsRef<[u8]>) {
    let path = dir.path().join(path);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, bytes).unwrap();
}

fn folder(encode: fn(&str) -> Vec<u8>) -> TempDir {
    let dir = TempDir::new().unwrap();
    for (path, text) in [("prusik.yaml", LISTING), ("tools/a.yml", TOOL), ("kb/help/more/é.md", "# Té\n\nSí.\n")] {
        write(&dir, path, encode(text));
    }
    dir
}

fn clean() -> TempDir {
    folder(|text| text.into())
}

#[test]
fn encodings_and_line_ends_do_not_change_the_version() {
    let expected = Workspace::read(clean().path()).unwrap();
    let encodings: [fn(&str) -> Vec<u8>; 3] = [
        |text| format!("\u{feff}{}", text.replace('\n', "\r\n")).into(),
        |text| format!("\u{feff}{}", text.replace('\n', "\r\n")).encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ];
    for encode in encodings {
        assert_eq!(Source::read(folder(encode).path()).unwrap().version(), expected.version);
    }
    let mut stored: Source = serde_json::from_value(serde_json::to_value(&expected.source).unwrap()).unwrap();
    assert_eq!(Workspace::load(stored.clone()).unwrap().version, expected.version);
    stored.files.insert("kb/help/new.md".into(), "".into());
    assert_ne!(stored.version(), expected.version);
}

#[test]
fn droppings_are_ignored_and_other_unread_files_are_named() {
    let dir = clean();
    let version = Source::read(dir.path()).unwrap().version();
    for path in "tools/._a.yml tools/.DS_Store tools/a.yml~ tools/#a.yml# kb/help/._b.md kb/.git/a.md .env".split(' ') {
        write(&dir, path, [0, 5, 22, 255]);
    }
    assert_warnings(&Workspace::read(dir.path()).unwrap(), &[]);
    for path in ["kb/help/prices.pdf", "kb/loose.md", "tools/b.json"] {
        write(&dir, path, "x");
    }
    let workspace = Workspace::read(dir.path()).unwrap();
    assert_warnings(&workspace, &[(1, "prices.pdf"), (1, "loose.md"), (1, "b.json")]);
    assert_eq!(workspace.version, version);
}

#[test]
fn an_unreadable_file_is_one_error_and_hides_no_other() {
    let dir = clean();
    write(&dir, "tools/a.yml", b"description: A.\nwhen_to_use: caf\xe9\n");
    write(&dir, "prusik.yaml", format!("{LISTING}  nme: Ada\n"));
    write(&dir, "kb/help/big.md", "x".repeat(DOCUMENT_BYTES_MAX + 1));
    write(&dir, "vatio.yml", HEAD);
    assert_errors(Workspace::read(dir.path()), &[(8, "`name`"), (1, "1024 KiB"), (2, "UTF-8"), (1, "one manifest")]);
}

#[test]
fn a_private_key_never_enters_the_source() {
    let dir = clean();
    write(&dir, "prusik.yaml", format!("{LISTING}auth: {{public_key: keys/id.pem, algorithm: ES256}}"));
    write(&dir, "keys/id.pem", EC_PUBLIC_KEY);
    assert_eq!(&*Workspace::read(dir.path()).unwrap().source.files["keys/id.pem"], EC_PUBLIC_KEY);
    write(&dir, "keys/id.pem", format!("{EC_PUBLIC_KEY}{}", EC_PUBLIC_KEY.replace("PUBLIC", "PRIVATE")));
    assert!(Source::read(dir.path()).is_err());
    assert_errors(Workspace::read(dir.path()), &[(5, "holds a private key")]);
}

#[test]
fn too_many_files_are_refused() {
    let dir = clean();
    (0..FILES_MAX).for_each(|number| write(&dir, &format!("kb/help/{number}.md"), "x"));
    assert_errors(Workspace::read(dir.path()), &[(1, "20000 files")]);
}

#[cfg(unix)]
#[test]
fn a_link_that_loops_is_refused() {
    let dir = clean();
    std::os::unix::fs::symlink(".", dir.path().join("kb/help/again")).unwrap();
    assert_errors(Workspace::read(dir.path()), &[(1, "link that loops")]);
}

#[test]
fn the_workspace_is_found_from_below() {
    let dir = clean();
    assert_eq!(crate::find(&dir.path().join("kb/help")).as_deref(), Some(dir.path()));
    assert_errors(Workspace::read(&dir.path().join("kb")), &[(1, "prusik init")]);
}
