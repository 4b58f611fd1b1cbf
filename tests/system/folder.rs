//! The engine follows its workspace folder, however a file gets there.

use std::fs::rename;
use std::os::unix::fs::symlink;

use crate::support::{Layout, Setup, until};

#[tokio::test]
async fn a_rename_a_new_folder_a_swapped_link_and_a_replaced_folder_are_all_seen() {
    let system = Setup::shop(Layout::OneProcess).start().await;
    let (folder, manifest) = (&system.folder, system.folder.read("prusik.yml"));
    let seen = async |file: &str, words: &str| {
        let text = async || system.get("/versions/live/files").await[file].to_string();
        until(words, async || text().await.contains(words)).await;
    };
    let put = |from: &str, to: &str| rename(folder.path(from), folder.path(to)).unwrap();

    folder.write("draft", manifest.replace("Tern Tea", "Renamed Tea"));
    put("draft", "prusik.yml");
    seen("prusik.yml", "Renamed Tea").await;

    folder.write("kb/help/new/green.md", "# Green tea\n\nUse cooler water.\n");
    seen("kb/help/new/green.md", "cooler water").await;

    // As Kubernetes mounts a ConfigMap: the file is a link through `..data`, and only that link changes.
    symlink("..data/prusik.yml", folder.path("link")).unwrap();
    for (version, name) in [("..1", "First Tea"), ("..2", "Second Tea")] {
        folder.write(&format!("{version}/prusik.yml"), manifest.replace("Tern Tea", name));
        symlink(version, folder.path("..next")).unwrap();
        put("..next", "..data");
        if version == "..1" {
            put("link", "prusik.yml");
        }
        seen("prusik.yml", name).await;
    }

    folder.write("next/help/white.md", "# White tea\n\nSteep it for longer.\n");
    put("kb", "before");
    put("next", "kb");
    seen("kb/help/white.md", "for longer").await;
}
