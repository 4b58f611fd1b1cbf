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
