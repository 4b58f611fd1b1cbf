use std::sync::atomic::{AtomicBool, Ordering};

use super::*;

#[test]
fn hostile_upload_names_become_plain_ones() {
    let data = tempfile::tempdir().unwrap();
    let sandbox = Sandbox::new(data.path().into(), Limits::default());
    let long = format!("{}.csv", "é".repeat(500));
    for (name, stored) in [
        ("../../master.key", "master.key"),
        (r"C:\Users\ana\año 2.pdf", "año_2.pdf"),
        ("..", "upload"),
        (".bashrc", "bashrc"),
        ("-rf", "rf"),
        ("$(a);\n\0\u{202e}.sh", "__a_____.sh"),
        (&long, &format!("{}.csv", "é".repeat(50))),
    ] {
        assert_eq!(sandbox.put_upload(ANA, name, b"one").unwrap(), stored);
        assert_eq!(fs::read(data.path().join(ANA).join("work").join(stored)).unwrap(), b"one");
    }
    assert_eq!(sandbox.put_upload(ANA, "master.key", b"one").unwrap(), "master.key");
    assert_eq!(sandbox.put_upload(ANA, "master.key", b"two").unwrap(), "master-2.key");
}

#[tokio::test]
async fn an_owner_is_never_a_path() {
    let host = Host::new().await;
    for owner in ["", "..", "a1/..", "/", "probe", &"a".repeat(129)] {
        assert!(host.sandbox.run(owner, "true").await.is_err() && host.sandbox.erase(owner).is_err());
        assert!(host.sandbox.put_upload(owner, "a", b"").is_err() && host.sandbox.read_output(owner, "a").is_err());
    }
    assert_eq!(host.sandbox.list_output(BEN).unwrap(), []);
    assert_eq!(host.sandbox.read_output(BEN, "a").unwrap(), None);
}

#[tokio::test]
async fn links_and_pipes_lead_nowhere() {
    let host = Host::new().await;
    let (secret, data) = (host.secret().display().to_string(), host.data.path().display());
    let plant = format!("ln -s {secret} key; ln -s {data} data; ln -s ../../.. up; mkfifo pipe; ! ln {secret} hard");
    host.output(&format!("{plant}; touch mine; cd /output; {plant}; mkdir d; echo ok >d/real; chmod 0 d/real d")).await;

    assert_eq!(host.sandbox.list_output(ANA).unwrap(), [("d/real".into(), 3)]);
    assert_eq!(host.sandbox.read_output(ANA, "d/real").unwrap().unwrap(), b"ok\n");
    for path in ["key", "data/master.key", "up/master.key", "pipe", "hard", "d", "", "a\0", "../desk/mine", &secret] {
        assert_eq!(host.sandbox.read_output(ANA, path).unwrap(), None, "{path}");
    }
    for name in ["key", "data", "pipe"] {
        assert_eq!(host.sandbox.put_upload(ANA, name, b"the secret").unwrap(), format!("{name}-2"));
    }
    host.sandbox.erase(ANA).unwrap();
    assert!(!host.folder(ANA).exists());
    assert_eq!(fs::read(secret).unwrap(), b"the secret");
}

#[tokio::test(flavor = "multi_thread")]
async fn swapping_a_folder_for_a_link_during_downloads_reveals_nothing() {
    let host = Host::new().await;
    let data = host.data.path().display();
    host.output(&format!("cd /output; mkdir real; echo mine >real/master.key; ln -s {data} link")).await;
    let swap = "cd /output; for i in {1..50}; do mv -T real d; mv -T d real; mv -T link d; mv -T d link; done";
    let done = AtomicBool::new(false);
    let seen = std::thread::scope(|scope| {
        let reader = scope.spawn(|| {
            let mut seen = std::collections::BTreeSet::new();
            while !done.load(Ordering::SeqCst) {
                seen.extend(host.sandbox.read_output(ANA, "d/master.key").unwrap());
                assert!(host.sandbox.list_output(ANA).unwrap().iter().all(|(_, size)| *size == 5));
            }
            seen
        });
        let runtime = tokio::runtime::Handle::current();
        let ran = tokio::task::block_in_place(|| runtime.block_on(host.sandbox.run(ANA, swap)));
        done.store(true, Ordering::SeqCst);
        assert_eq!(ran.unwrap().status, Some(0));
        reader.join().unwrap()
    });
    assert_eq!(Vec::from_iter(seen), [b"mine\n"]);
}

#[tokio::test]
async fn erasing_stops_the_command_and_takes_only_that_owners_files() {
    let host = Host::new().await;
    host.sandbox.put_upload(BEN, "kept", b"").unwrap();
    host.run("mkdir -p $(printf 'd/%.0s' {1..1500}); chmod 0 d/d").await;
    let erase = async {
        host.until_made("started").await;
        host.sandbox.erase(ANA).unwrap();
    };
    assert_stopped(&tokio::join!(host.run("touch started; sleep 100"), erase).0, "cancelled");
    assert!(!host.folder(ANA).exists() && host.folder(BEN).join("work/kept").exists());
    host.sandbox.erase(ANA).unwrap();
    assert_eq!(host.output("ls -A").await, "");
}

#[test]
fn erasing_an_owner_erases_their_preview_too() {
    let root = tempfile::tempdir().unwrap();
    let sandbox = crate::Sandbox::new(root.path().into(), crate::Limits::default());
    for owner in ["ab", &crate::preview_of("ab"), "cd"] {
        sandbox.put_upload(owner, "a.csv", b"1").unwrap();
    }
    sandbox.erase("ab").unwrap();
    let left: Vec<_> = std::fs::read_dir(root.path()).unwrap().map(|entry| entry.unwrap().file_name()).collect();
    assert_eq!(left, ["cd"]);
}
