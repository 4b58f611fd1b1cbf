use std::net::TcpListener;
use std::process::{Command, Stdio};

use super::*;

#[tokio::test]
async fn a_command_works_on_uploads_and_its_files_last() {
    let host = Host::new().await;
    host.sandbox.put_upload(ANA, "names.txt", b"b\na\n").unwrap();
    let ran =
        host.run("sort names.txt >/output/sorted.txt; echo c >>names.txt; pwd; echo no >/dev/stderr; exit 3").await;
    let files = vec!["sorted.txt".into()];
    assert_eq!(ran, Ran { status: Some(3), output: "/desk\nno\n".into(), stopped: None, files });
    assert_eq!(host.output("cat; awk 1 <(cat ~/names.txt)").await, "b\na\nc\n");
    assert_eq!(host.sandbox.read_output(ANA, "sorted.txt").unwrap().unwrap(), b"a\nb\n");
}

#[tokio::test]
async fn the_hosts_data_and_other_owners_files_are_not_there() {
    let host = Host::new().await;
    host.sandbox.put_upload(BEN, "private.txt", b"Ben's").unwrap();
    let (secret, ben) = (host.secret(), host.folder(BEN));
    let paths =
        format!("{} {} ../{BEN} ../master.key /home /root /var /mnt /etc/passwd", secret.display(), ben.display());
    assert_eq!(host.output(&format!("for p in {paths}; do [ ! -e $p ] || echo $p; done")).await, "");
    host.output(&format!("rm -rf {}", host.data.path().display())).await;
    assert!(secret.exists() && ben.join("work/private.txt").exists());
}

#[tokio::test]
async fn only_its_own_folders_are_writable() {
    let host = Host::new().await;
    let writable = "for p in / /usr /usr/bin /etc /dev /proc/1/mem /tmp /desk /output; do [ ! -w $p ] || echo $p; done";
    assert_eq!(host.output(writable).await, "/tmp\n/desk\n/output\n");
    assert!(host.output("grep ' /usr ' /proc/mounts").await.contains(" ro,"));
    assert_eq!(host.output("grep CapEff /proc/self/status").await, "CapEff:\t0000000000000000\n");
    assert_ne!(host.run("unshare --user true").await.status, Some(0));
}

#[tokio::test]
async fn the_environment_is_clean_and_no_other_process_shows() {
    let host = Host::new().await;
    assert_eq!(host.output("env | cut -d= -f1 | sort | xargs").await, "HOME LANG PATH PWD SHLVL TMPDIR _\n");
    assert_eq!(host.output("echo /proc/[0-9]*").await, "/proc/1 /proc/2\n");
}

#[tokio::test]
async fn a_listener_on_the_hosts_loopback_is_out_of_reach() {
    let host = Host::new().await;
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let ran = host.run(&format!("echo hello >/dev/tcp/127.0.0.1/{}", listener.local_addr().unwrap().port())).await;
    assert!(ran.output.contains("Connection refused"), "{ran:?}");
    assert!(listener.accept().is_err());
}

#[tokio::test]
async fn a_sandbox_that_cannot_start_runs_nothing_and_says_why() {
    let data = tempfile::tempdir().unwrap();
    // Bubblewrap refuses a temporary folder of no size.
    let sandbox = Sandbox::new(data.path().into(), Limits { temporary_bytes: 0, ..Limits::default() });
    let why = sandbox.run(ANA, "touch ran").await.unwrap_err();
    assert!(why.contains("bwrap") && why.contains("apt-get install bubblewrap"), "{why}");
    assert_eq!(sandbox.probe().await, Err(why));
    assert!(!data.path().join(ANA).join("work/ran").exists());
}

#[tokio::test]
async fn nothing_outlives_the_command() {
    let host = Host::new().await;
    host.output(LINGER).await;
    assert!(!host.lingers());
}

#[tokio::test]
async fn dropping_the_future_stops_everything() {
    let host = Host::new().await;
    let command = format!("{LINGER}; sleep 100");
    tokio::select! {
        ran = host.run(&command) => panic!("{ran:?}"),
        () = host.until_made("started") => assert!(host.lingers()),
    }
    until(|| !host.lingers()).await;
}

/// Runs itself again as the engine that is killed.
#[tokio::test]
async fn a_killed_engine_takes_its_commands_along() {
    const ROOT: &str = "PRUSIK_TEST_SANDBOX_ROOT";
    if let Some(root) = std::env::var_os(ROOT) {
        let ran = Sandbox::new(root.into(), Limits::default()).run(ANA, &format!("{LINGER}; sleep 100")).await;
        panic!("the engine was not killed: {ran:?}");
    }
    let host = Host::new().await;
    let mut engine = Command::new(std::env::current_exe().unwrap());
    engine.arg("a_killed_engine").env(ROOT, host.data.path().join("terminal")).stdout(Stdio::null());
    let mut engine = engine.spawn().unwrap();
    host.until_made("started").await;
    assert!(host.lingers());
    engine.kill().unwrap();
    engine.wait().unwrap();
    until(|| !host.lingers()).await;
}
