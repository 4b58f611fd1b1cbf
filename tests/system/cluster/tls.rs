//! Certificates for a cluster under test.

use std::net::Ipv4Addr;
use std::path::Path;
use std::process::Command;

/// Writes `ca.pem`, and `node.pem` and `node.key` for that address.
pub fn make_certificates(folder: &Path, host: Ipv4Addr) {
    let new = "req -x509 -days 2 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256";
    let authority = "-subj /CN=authority -keyout ca.key -out ca.pem".to_owned();
    let node = format!(
        "-subj /CN=node -keyout node.key -out node.pem -CA ca.pem -CAkey ca.key \
        -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:{host}"
    );
    for rest in [authority, node] {
        let made = Command::new("openssl").current_dir(folder).args(new.split(' ').chain(rest.split(' '))).output();
        let made = made.expect("openssl on PATH");
        assert!(made.status.success(), "{}", String::from_utf8_lossy(&made.stderr));
    }
}
