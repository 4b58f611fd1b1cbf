//! The files in `deploy/` fit together.

use super::{entries, root};

#[test]
fn each_unit_runs_as_a_declared_user_and_is_not_denied_openat2() {
    let users = std::fs::read_to_string(root().join("deploy/systemd/sysusers.conf")).unwrap();
    let units: Vec<_> = entries("deploy/systemd").into_iter().filter(|path| !path.ends_with("sysusers.conf")).collect();
    assert_eq!(units.len(), 3);
    for path in units {
        let unit = std::fs::read_to_string(&path).unwrap();
        assert!(!unit.contains("DynamicUser=") && !unit.contains("RestrictSUIDSGID="), "{}", path.display());
        let user = unit.lines().find_map(|line| line.strip_prefix("User=")).expect("a user");
        for role in crate::support::ROLES {
            assert!(users.contains(&format!("\nu {} ", user.replace("%i", role))), "{user} as {role}");
        }
    }
}

#[test]
fn the_alert_on_a_filling_jetstream_fires_below_the_shipped_limit() {
    let read = |name: &str| std::fs::read_to_string(root().join("deploy").join(name)).unwrap();
    assert!(read("compose.cluster.yml").contains("NATS_STORE_MAX: ${NATS_STORE_MAX:-50GB}"));
    assert!(read("systemd/prusik-nats.service").contains("Environment=NATS_STORE_MAX=50GB"));
    assert!(read("alerts.yml").contains("max(prusik_nats_stored_bytes) > 0.8 * 50 * 2^30"));
    let checked =
        std::process::Command::new("promtool").args(["check", "rules"]).arg(root().join("deploy/alerts.yml")).output();
    assert!(checked.as_ref().expect("promtool on PATH").status.success(), "{checked:?}");
}
