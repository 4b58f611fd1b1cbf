// `include_dir!` does not tell Cargo about the files that it reads.
fn main() {
    println!("cargo::rerun-if-changed=assets");
}
