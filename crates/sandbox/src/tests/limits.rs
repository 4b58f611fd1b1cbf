use super::*;

#[tokio::test]
async fn a_command_that_hangs_is_stopped_with_all_it_started() {
    let host = Host::with(Limits { time: Duration::from_secs(3), ..Limits::default() }).await;
    let ran = host.run(&format!("{LINGER}; echo so far; sleep 100")).await;
    assert_stopped(&ran, "time limit");
    assert_eq!((ran.status, ran.output.as_str()), (None, "so far\n"));
    assert!(!host.lingers());
}

#[tokio::test]
async fn long_output_keeps_both_ends_and_a_flood_is_stopped() {
    let host = Host::with(Limits { output_kept_bytes: 20, output_bytes: MIB, ..Limits::default() }).await;
    assert_eq!(host.output("seq 1000").await, "1\n2\n3\n4\n5\n\n[3873 bytes left out]\n\n999\n1000\n");
    assert_eq!(host.output(r"printf 'a\377'").await, "a\u{fffd}");
    let flood = host.run("yes | head -c 20M").await;
    assert_stopped(&flood, "output limit");
    assert!(flood.output.len() < 100);
}

#[tokio::test]
async fn processes_are_limited_by_the_kernel_and_the_limit_is_named() {
    let host = Host::with(Limits { processes: 6, ..Limits::default() }).await;
    // The kernel would let root fork here.
    assert!(host.run("ulimit -u 2; exec sh -c 'true & wait'").await.output.contains("fork"));
    assert_eq!(host.output("ulimit -Hu").await, "8\n");
    assert_stopped(&host.run("for i in {1..20}; do sleep 100 & done; wait").await, "6 processes");
}

#[tokio::test]
async fn memory_is_limited_for_one_process_and_for_all() {
    let host = Host::with(Limits { memory_bytes: 32 * MIB, ..Limits::default() }).await;
    assert!(host.run("dd if=/dev/zero of=/dev/null bs=64M count=1").await.output.contains("memory exhausted"));
    let together = "for i in 1 2 3 4; do dd if=/dev/zero bs=16M count=1 | sleep 100 & done; wait";
    assert_stopped(&host.run(together).await, "memory limit");
}

#[tokio::test]
async fn a_full_folder_takes_no_more_but_can_be_tidied() {
    let host = Host::with(Limits { disk_bytes: MIB, ..Limits::default() }).await;
    assert_stopped(&host.run("for i in 1 2 3; do head -c 500K /dev/zero >$i; done; sleep 100").await, "disk limit");
    assert_stopped(&host.run("echo more >>1").await, "disk limit");
    assert_eq!(host.sandbox.put_upload(ANA, "a", b"a").unwrap_err().kind(), std::io::ErrorKind::StorageFull);
    host.output("rm -f 1 2 3").await;
    assert_stopped(&host.run("head -c 4M /dev/zero >/output/big").await, "disk limit");
    assert_eq!(host.sandbox.list_output(ANA).unwrap(), [("big".into(), MIB)]);
}

#[tokio::test]
async fn disk_cannot_be_taken_out_of_sight() {
    let limits = Limits { disk_bytes: MIB, temporary_bytes: MIB / 2, ..Limits::default() };
    for (command, limit) in [
        ("touch {1..400}", "disk limit"),
        ("exec 3>a 4>b; rm a b; head -c 900K /dev/zero >&3; head -c 900K /dev/zero >&4; sleep 100", "disk limit"),
        ("mkdir d; exec 3>d/a 4>d/b; chmod 0 d; head -c 900K /dev/zero | tee /dev/fd/3 >&4", "disk limit"),
        ("mkdir -p $(printf 'd/%.0s' {1..70})", "nested folders"),
    ] {
        assert_stopped(&Host::with(limits).await.run(command).await, limit);
    }
    let host = Host::with(limits).await;
    assert!(host.run("touch a; fallocate --keep-size -l 4M a").await.output.contains("supported"));
    for folder in ["/tmp", "/dev/shm"] {
        assert!(host.run(&format!("head -c 900K /dev/zero >{folder}/a")).await.output.contains("No space"));
    }
}

#[tokio::test]
async fn an_owners_commands_take_turns_while_others_carry_on() {
    let host = Host::with(Limits { commands_at_once: 2, ..Limits::default() }).await;
    let first = host.output("touch started; until [ -e go ]; do sleep 0.01; done; echo first >order");
    let other = async {
        host.until_made("started").await;
        assert_eq!(host.sandbox.run(BEN, "echo Ben").await.unwrap().output, "Ben\n");
        host.sandbox.put_upload(ANA, "go", b"").unwrap();
    };
    assert_eq!(tokio::join!(biased; first, host.output("cat order"), other).1, "first\n");
}

#[tokio::test]
async fn commands_past_the_overall_limit_wait() {
    let host = Host::with(Limits { commands_at_once: 1, ..Limits::default() }).await;
    let second = async {
        host.until_made("started").await;
        host.sandbox.run(BEN, "true").await.unwrap();
        assert!(host.folder(ANA).join("work/ended").exists());
    };
    tokio::join!(host.output("touch started; sleep 0.5; touch ended"), second);
}

#[tokio::test]
async fn a_process_opens_256_files_at_most() {
    let host = Host::new().await;
    host.output("touch a; paste $(printf 'a %.0s' {1..240})").await;
    assert!(host.run("paste $(printf 'a %.0s' {1..256})").await.output.contains("Too many open files"));
}

#[tokio::test]
async fn a_thousand_output_files_are_listed() {
    let host = Host::new().await;
    host.output("touch /output/{0..1000}").await;
    assert_eq!(host.sandbox.list_output(ANA).unwrap().len(), 1000);
}
